package agent

import (
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
)

// listeningPorts reads the kernel's tables of TCP sockets.
func listeningPorts() []int {
	const listening = "0A"
	var ports []int
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		data, _ := os.ReadFile(table) // A missing table has no sockets.
		for line := range strings.Lines(string(data)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening {
				_, hex, _ := strings.Cut(fields[1], ":")
				if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
					ports = append(ports, int(port))
				}
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func dial(port int) (conn *net.TCPConn, err error) {
	for _, ip := range []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback} {
		if conn, err = net.DialTCP("tcp", nil, &net.TCPAddr{IP: ip, Port: port}); err == nil {
			break
		}
	}
	return conn, err
}

func splice(stream net.Conn, conn *net.TCPConn) {
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, stream)
		_ = conn.CloseWrite()
	}()
	_, _ = io.Copy(stream, conn)
}
