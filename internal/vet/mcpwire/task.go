package mcpwire

import (
	"cmp"
	"context"
	"time"
)

const (
	taskLife = 5 * time.Minute
	// A server's own poll interval is ignored: it could be a way to stall.
	firstPoll, slowestPoll = 10 * time.Millisecond, 250 * time.Millisecond
)

// callAsTask makes a task-augmented call of revision 2025-11-25, in which
// tasks/result blocks until the task has ended.
func (c *Client) callAsTask(ctx context.Context, out outgoing) (message, error) {
	out.params["task"] = fields{"ttl": taskLife.Milliseconds()}
	created, err := c.conn.request(ctx, out)
	id := created.result.get("task", "taskId")
	if err != nil || created.truncated || !id.present() {
		return created, err
	}
	c.conn.record(created.result)
	defer c.abandonTask(ctx, id)
	return c.conn.request(ctx, c.taskRequest("tasks/result", id))
}

// pollTask follows a task of the modern extension, which a server may start unasked.
func (c *Client) pollTask(ctx context.Context, created value) (message, error) {
	c.conn.record(created)
	id := created.get("taskId")
	if !id.present() {
		return localFailure("the tool started a task without an id"), nil
	}
	defer c.abandonTask(ctx, id)
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		reply, err := c.conn.request(ctx, c.taskRequest("tasks/get", id))
		if err != nil || reply.truncated || reply.failure != nil {
			return reply, err
		}
		task := reply.result
		status := task.get("status").text()
		if status == "completed" {
			return message{result: task.get("result")}, nil
		}
		c.conn.record(task)
		switch status {
		case "working":
		case "input_required":
			if c.conn.aloof {
				return localFailure(noInput), nil
			}
			update := c.taskRequest("tasks/update", id)
			update.params["inputResponses"] = c.conn.answerInputs(task.get("inputRequests"))
			if reply, err := c.conn.request(ctx, update); err != nil || reply.failure != nil {
				return reply, err
			}
		default:
			return localFailure(cmp.Or(failureText(task.get("error")), "the task ended as "+excerpt(status))), nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done(): // the next request says so
		}
	}
}

func (c *Client) taskRequest(method string, id value) outgoing {
	return outgoing{method: method, params: fields{"taskId": id}, revision: c.revision, header: nameHeader(id.text())}
}

// abandonTask stops a task whose call has run out of time, so that its work is
// not put down to the next call.
func (c *Client) abandonTask(ctx context.Context, id value) {
	if ctx.Err() != nil {
		out := c.taskRequest("tasks/cancel", id)
		out.id = c.conn.newID()
		c.conn.offer(out)
	}
}
