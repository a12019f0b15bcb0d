//go:build !linux

package server

import (
	"errors"
	"net"
)

func peerUser(*net.UnixConn) (int, error) { return 0, errors.ErrUnsupported }
