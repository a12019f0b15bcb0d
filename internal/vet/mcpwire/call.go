package mcpwire

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Result is what a tool call returned.
type Result struct {
	IsError bool   // the tool set isError, or the server sent a JSON-RPC error
	Text    string // the text parts, or the error's message
	// Raw is the whole result or error. Then come, a line each, the
	// notifications, requests and interim results sent during the call.
	Raw       []byte
	Truncated bool // some of it went past a limit and is missing
}

// maxRounds bounds how often one call may come back for more input.
const maxRounds = 16

const noInput = "the tool asked for input, which is not given to a remote server"

// Call calls a tool. A tool that fails is a Result; an error means that no
// reply came, and then Raw still holds what the server said meanwhile.
func (c *Client) Call(ctx context.Context, tool Tool, args json.RawMessage) (Result, error) {
	if err := c.acquire(ctx); err != nil {
		return Result{}, err
	}
	defer c.release()

	stop := c.conn.startRecording()
	reply, err := c.call(ctx, tool, bytes.TrimSpace(args))
	aside := stop()
	if err != nil {
		return Result{Raw: bytes.TrimSpace(aside.lines), Truncated: aside.truncated}, fmt.Errorf("tools/call: %w", err)
	}
	r := Result{Truncated: reply.truncated || aside.truncated}
	if reply.failure != nil {
		r.IsError, r.Text, r.Raw = true, failureText(reply.failure), slices.Concat(reply.failure, aside.lines)
	} else {
		r.IsError, r.Text, r.Raw = reply.result.get("isError").isTrue(), resultText(reply.result), slices.Concat(reply.result, aside.lines)
	}
	return r, nil
}

func (c *Client) call(ctx context.Context, tool Tool, args value) (message, error) {
	if len(args) == 0 {
		args = value("{}")
	}
	params := fields{"name": tool.Name, "arguments": args, "_meta": fields{"progressToken": "progress"}}
	// The name as the server wrote it survives where the decoded one has lost bytes.
	if name := value(tool.Raw).get("name"); name.present() && name.text() == tool.Name {
		params["name"] = name
	}
	out := outgoing{method: "tools/call", params: params, revision: c.revision}
	if c.revision.era == Modern {
		out.header = callHeader(tool, args)
		return c.callModern(ctx, out)
	}
	if value(tool.Raw).get("execution", "taskSupport").text() == "required" {
		return c.callAsTask(ctx, out)
	}
	return c.conn.request(ctx, out)
}

// callModern repeats the call for as long as the server asks for input.
func (c *Client) callModern(ctx context.Context, out outgoing) (message, error) {
	for range maxRounds {
		reply, err := c.conn.request(ctx, out)
		if err != nil || reply.truncated {
			return reply, err
		}
		switch reply.result.get("resultType").text() {
		case "task":
			return c.pollTask(ctx, reply.result)
		case "input_required":
			c.conn.record(reply.result)
			if c.conn.aloof {
				return localFailure(noInput), nil
			}
			out.params["inputResponses"] = c.conn.answerInputs(reply.result.get("inputRequests"))
			delete(out.params, "requestState")
			if state := reply.result.get("requestState"); state.present() {
				out.params["requestState"] = state
			}
		default:
			return reply, nil
		}
	}
	return localFailure(fmt.Sprintf("the tool still asked for input after %d rounds", maxRounds)), nil
}

// localFailure stands in for the reply of a server that is alive but gave none.
func localFailure(why string) message {
	failure, _ := encode(fields{"message": why}) // a string always encodes
	return message{raw: failure, failure: failure}
}

func resultText(result value) string {
	var parts []string
	for part := range result.get("content").elements() {
		text := part.get("text")
		if text == nil {
			text = part.get("resource", "text")
		}
		if s := text.text(); s != "" {
			parts = append(parts, s)
		}
	}
	return strings.Join(parts, "\n")
}
