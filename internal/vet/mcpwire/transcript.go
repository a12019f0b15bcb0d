package mcpwire

// transcript is what a server said during a call besides its final reply.
// A secret can leave in a log message as well as in a result.
type transcript struct {
	lines     []byte // each one preceded by a newline
	truncated bool
}

// startRecording returns the function that stops it.
func (c *conn) startRecording() (stop func() transcript) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := new(transcript)
	c.aside = t
	return func() transcript {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.aside = nil
		return *t
	}
}

func (c *conn) record(raw value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.aside
	if t == nil || t.truncated {
		return
	}
	if room := max(maxAside-len(t.lines), 0); len(raw) > room {
		raw, t.truncated = raw[:room], true
	}
	t.lines = append(append(t.lines, '\n'), raw...)
}
