package mcpwire

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Listing is all that a server offers.
type Listing struct {
	Tools     []Tool
	Prompts   []Prompt
	Resources []Resource // templates too
	Gaps      []string   // plain sentences: what could not be listed whole
}

// extraTime bounds each list but that of the tools, so that a server which
// ignores one does not use up the caller's time.
const extraTime = 5 * time.Second

// List lists the server's tools, and the prompts and resources that it
// announced. It fails only if the first page of tools cannot be had; any other
// shortfall is a gap.
func (c *Client) List(ctx context.Context) (Listing, error) {
	if err := c.acquire(ctx); err != nil {
		return Listing{}, err
	}
	defer c.release()

	var l Listing
	tools, err := c.listTools(ctx)
	if err != nil {
		return Listing{}, err
	}
	for _, v := range tools.items {
		l.Tools = append(l.Tools, parseTool(v))
	}
	l.Gaps = tools.gaps

	extra := func(capability string, k kind) []value {
		if !c.capabilities.get(capability).present() {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, extraTime)
		defer cancel()
		found := newCollection(k)
		if _, err := c.collect(ctx, found); err != nil {
			found.gap("The %s could not be listed: %v.", k.plural, err)
		}
		l.Gaps = append(l.Gaps, found.gaps...)
		return found.items
	}
	for _, v := range extra("prompts", kind{method: "prompts/list", field: "prompts", key: "name", plural: "prompts"}) {
		l.Prompts = append(l.Prompts, parsePrompt(v))
	}
	for _, k := range []kind{
		{method: "resources/list", field: "resources", key: "uri", plural: "resources"},
		{method: "resources/templates/list", field: "resourceTemplates", key: "uriTemplate", plural: "resource templates", optional: true},
	} {
		for _, v := range extra("resources", k) {
			l.Resources = append(l.Resources, parseResource(v, k.key))
		}
	}
	return l, nil
}

// listTools asks even without the capability: leaving it out must not hide tools.
func (c *Client) listTools(ctx context.Context) (*collection, error) {
	tools := newCollection(kind{method: "tools/list", field: "tools", key: "name", plural: "tools"})
	c.conn.toolsChanged.Store(false)
	refused, err := c.collect(ctx, tools)
	if refused && !c.capabilities.get("tools").present() {
		return tools, nil
	}
	if err != nil {
		return nil, err
	}
	// Servers add tools once they know the client's capabilities, which races with the first list.
	if c.conn.toolsChanged.Load() && len(tools.gaps) == 0 {
		if _, err := c.collect(ctx, tools); err != nil {
			tools.gap("The tools changed and could not be listed again: %v.", err)
		}
	}
	return tools, nil
}

// collect reads every page. It fails only on the first, and then tells a
// refusal from a failure to get any reply.
func (c *Client) collect(ctx context.Context, into *collection) (refused bool, err error) {
	var params fields
	pager := newPager(into)
	for first := true; ; first = false {
		reply, err := c.page(ctx, outgoing{method: into.method, params: params, revision: c.revision})
		page := reply.result.get(into.field)
		switch {
		case err != nil:
			err = fmt.Errorf("%s: %w", into.method, err)
		case first && into.optional && reply.failure.get("code").text() == fmt.Sprint(methodNotFound):
			return false, nil
		case reply.failure != nil:
			refused, err = true, refusal(into.method, reply)
		case !page.startsWith('[') && string(page) != "null": // Go servers write an empty list as null
			refused, err = true, fmt.Errorf("the reply to %s holds no list", into.method)
		}
		if err != nil && first {
			return refused, err
		}
		if err != nil {
			if !refused || !pager.doubtful {
				into.gap("The list of %s broke off: %v.", into.plural, err)
			}
			return false, nil
		}
		cursor := reply.result.get("nextCursor")
		if !pager.add(page, cursor, reply.truncated) {
			return false, nil
		}
		params = fields{"cursor": cursor}
	}
}

// page asks once more, under a new id, if the response broke off. A call is not repeated so, since it may have acted.
func (c *Client) page(ctx context.Context, out outgoing) (message, error) {
	reply, err := c.conn.request(ctx, out)
	if errors.Is(err, ErrClosed) && c.conn.stopped(ctx) == nil && c.web != nil && !errors.Is(c.web.obstacle(), ErrForgotten) {
		return c.conn.request(ctx, out)
	}
	return reply, err
}
