package api

// Lines is the content type of a stream with one JSON value a line.
const Lines = "application/x-ndjson"

// Broken is the last line of a stream that failed after it had begun.
type Broken struct {
	Error *Error `json:"error"`
}

const (
	// Subprotocol is what a WebSocket client that cannot set headers offers, beside "bearer.TOKEN".
	Subprotocol = "belljar"
	// MostMessage bounds a WebSocket message, in bytes.
	MostMessage = 1 << 20
	// CloseFailed closes a WebSocket that failed. The reason is an Error, as "CODE: MESSAGE".
	CloseFailed = 4000
)

// Health is the answer of a server that is up.
type Health struct {
	OK bool `json:"ok"`
}
