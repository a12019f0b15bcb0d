package box

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// socket is nil if the NIC is something else.
func (w *wire) socket() syscall.RawConn {
	if conn, ok := w.ReadWriteCloser.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			return raw
		}
	}
	return nil
}

// Read takes a packet off the socket and counts it in one move, so that it is never in neither place.
func (w *wire) Read(packet []byte) (n int, err error) {
	socket := w.socket()
	if socket == nil {
		return w.plainRead(packet)
	}
	closed := socket.Read(func(fd uintptr) bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		if n, err = unix.Read(int(fd), packet); n > 0 { // The socket does not block.
			w.moved()
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	switch {
	case closed != nil:
		return 0, closed
	case err != nil:
		return 0, os.NewSyscallError("read", err)
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

// queued says whether either end has yet to read something that the other wrote.
func (w *wire) queued() (queued bool) {
	if socket := w.socket(); socket != nil {
		_ = socket.Control(func(fd uintptr) { // Nothing more will be read from a closed one.
			in, _ := unix.IoctlGetUint32(int(fd), unix.SIOCINQ)
			out, _ := unix.IoctlGetUint32(int(fd), unix.SIOCOUTQ)
			queued = in > 0 || out > 0
		})
	}
	return queued
}
