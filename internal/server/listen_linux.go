package server

import (
	"cmp"
	"net"

	"golang.org/x/sys/unix"
)

func peerUser(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var refused error
	err = raw.Control(func(fd uintptr) { peer, refused = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := cmp.Or(err, refused); err != nil {
		return 0, err
	}
	return int(peer.Uid), nil
}
