// Package unixsock reaches unix sockets whose paths may be too long for a socket's address.
package unixsock

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

// longest fits an address on every system.
const longest = 100

// Dial connects to the socket at path.
func Dial(ctx context.Context, path string) (conn net.Conn, err error) {
	err = shortened(path, func(short string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", short)
		return err
	})
	return conn, err
}

// Listen makes a socket at path. The caller removes it.
func Listen(path string) (listener *net.UnixListener, err error) {
	err = shortened(path, func(short string) error {
		if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: short}); err == nil {
			listener.SetUnlinkOnClose(false)
		}
		return err
	})
	return listener, err
}

func shortened(path string, use func(string) error) error {
	if len(path) <= longest || runtime.GOOS != "linux" {
		return use(path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}
