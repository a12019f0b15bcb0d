package egress

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"strings"

	"belljar/internal/gateway"
)

// switchToWebSocket joins the two connections. Frames are read only to scrub or to record them.
func (x *exchange) switchToWebSocket(reply *http.Response) error {
	server, ok := reply.Body.(io.ReadWriteCloser)
	if !ok || x.out.Header.Get("Upgrade") == "" || !strings.EqualFold(reply.Header.Get("Upgrade"), "websocket") {
		return errors.New("the server switched to a protocol that it was not asked for")
	}
	if x.scrubbing && reply.Header.Get("Sec-Websocket-Extensions") != "" {
		return errUnreadable
	}
	x.copyHeader("", reply.Header)
	conn, buffered, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		return err
	}
	defer conn.Close()
	_, _ = buffered.WriteString("HTTP/1.1 101 Switching Protocols\r\n")
	_ = x.w.Header().Write(buffered)
	_, _ = buffered.WriteString("\r\n")
	_ = buffered.Flush()
	up, down := func() error { return x.pump(server, buffered) }, func() error { return x.pump(conn, server) }
	if x.tap != nil {
		up = func() error { return recordFrames(io.TeeReader(buffered, server), x.Gather) }
	}
	if x.scrubbing {
		down = func() error { return scrubFrames(conn, bufio.NewReader(server), x.secrets) }
	}
	x.splice(x.front, server, up, down)
	return nil
}

// Bits of a frame's first byte.
const (
	finalBit    = 0x80
	reservedBit = 0x70
	controlBit  = 0x08
)

// frame is the header of a WebSocket frame (RFC 6455, 5.2).
type frame struct {
	bits   byte
	length int64
	mask   []byte
}

var errFrame = errors.New("a WebSocket frame is malformed")

func readFrame(r io.Reader) (f frame, err error) {
	var head [2]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return f, err
	}
	f.bits, f.length = head[0], int64(head[1]&0x7f)
	if f.length >= 126 {
		var length [8]byte
		_, err = io.ReadFull(r, length[6*(127-f.length):])
		f.length = int64(binary.BigEndian.Uint64(length[:]))
	}
	if err == nil && head[1]&0x80 != 0 {
		f.mask = make([]byte, 4)
		_, err = io.ReadFull(r, f.mask)
	}
	if err != nil || f.length < 0 || f.bits&reservedBit != 0 || f.bits&controlBit != 0 && f.length > 125 {
		return f, errFrame
	}
	return f, nil
}

// pieces hands over a frame's payload, unmasked, in at least one piece.
func (f frame) pieces(r io.Reader, take func(piece []byte, last bool) error) error {
	// The size keeps each piece in step with the mask.
	const size = 32 << 10
	buf := make([]byte, min(f.length, size))
	for left := f.length; ; {
		piece := buf[:min(left, size)]
		if _, err := io.ReadFull(r, piece); err != nil {
			return errFrame
		}
		for i := 0; f.mask != nil && i < len(piece); i++ {
			piece[i] ^= f.mask[i%4]
		}
		left -= int64(len(piece))
		if err := take(piece, left == 0); err != nil || left == 0 {
			return err
		}
	}
}

func writeFrame(w io.Writer, bits byte, payload []byte) error {
	head := []byte{bits, byte(len(payload))}
	if len(payload) > 0xffff {
		head = binary.BigEndian.AppendUint64([]byte{bits, 127}, uint64(len(payload)))
	} else if len(payload) > 125 {
		head = binary.BigEndian.AppendUint16([]byte{bits, 126}, uint16(len(payload)))
	}
	_, err := w.Write(append(head, payload...))
	return err
}

// scrubFrames passes on a server's messages without secrets, even those that span fragments.
func scrubFrames(to io.Writer, from io.Reader, secrets func() forms) error {
	const binaryMessage = 2
	var held []byte
	for keepLength := false; ; {
		f, err := readFrame(from)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		opcode := f.bits &^ finalBit
		if opcode != 0 && opcode&controlBit == 0 {
			keepLength = opcode == binaryMessage
		}
		err = f.pieces(from, func(piece []byte, last bool) error {
			if f.bits&controlBit != 0 {
				return writeFrame(to, f.bits, secrets().scrub(piece, true))
			}
			bits := opcode
			if opcode = 0; last {
				bits |= f.bits & finalBit
			}
			clean, rest := secrets().scrubSome(append(held, piece...), keepLength, bits&finalBit != 0)
			held = bytes.Clone(rest)
			return writeFrame(to, bits, clean)
		})
		if err != nil {
			return err
		}
	}
}

// recordFrames records each of a guest's messages, and each control frame that says something.
func recordFrames(from io.Reader, gather func(gateway.Record) io.WriteCloser) error {
	var message io.WriteCloser
	defer func() {
		if message != nil {
			_ = message.Close()
		}
	}()
	for {
		f, err := readFrame(from)
		if err != nil {
			return err
		}
		if f.bits&controlBit != 0 && f.length == 0 {
			continue
		}
		record := message
		if record == nil || f.bits&controlBit != 0 {
			record = gather(gateway.Record{Kind: gateway.WebSocket})
		}
		err = f.pieces(from, func(piece []byte, _ bool) error {
			_, err := record.Write(piece)
			return err
		})
		if f.bits&controlBit == 0 {
			message = record
		}
		if f.bits&(controlBit|finalBit) != 0 {
			if _ = record.Close(); record == message {
				message = nil
			}
		}
		if err != nil {
			return err
		}
	}
}
