package lsp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"belljar/internal/api"
)

const (
	maxMessage = 16 << 20
	maxHeaders = 64 << 10
)

// message is a request, a notification or an answer, as it comes in.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	api.LSPAnswer
}

type object = map[string]any

// readFrame returns the body of the next message. Lines that are no header, such as the banner
// of a script that starts the server, are passed over.
func readFrame(r *bufio.Reader) ([]byte, error) {
	length := -1
	for read := 0; ; {
		raw, err := r.ReadSlice('\n')
		if read += len(raw); read > maxHeaders || errors.Is(err, bufio.ErrBufferFull) {
			return nil, errors.New("it printed text in place of a message")
		} else if err != nil {
			return nil, err
		}
		line := strings.TrimSpace(string(raw))
		if line == "" && length >= 0 {
			break
		}
		if name, value, _ := strings.Cut(line, ":"); strings.EqualFold(name, "Content-Length") {
			if length, err = strconv.Atoi(strings.TrimSpace(value)); err != nil || length < 0 || length > maxMessage {
				return nil, fmt.Errorf("it announced a message whose length is not from 0 to %d MiB", maxMessage>>20)
			}
		}
	}
	// Memory is taken as the bytes come, not as they are promised.
	var body bytes.Buffer
	_, err := io.CopyN(&body, r, int64(length))
	return body.Bytes(), err
}

func writeFrame(w io.Writer, content object) error {
	content["jsonrpc"] = "2.0"
	body, err := json.Marshal(content)
	if err == nil {
		_, err = w.Write(append(fmt.Appendf(nil, "Content-Length: %d\r\n\r\n", len(body)), body...))
	}
	return err
}
