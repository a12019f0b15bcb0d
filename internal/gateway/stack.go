package gateway

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"
)

const (
	nicID   = 1
	dnsPort = 53
)

// startStack makes a stack that answers for every address.
func (g *Gateway) startStack() error {
	g.stack = stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol, ipv6.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	acceptTCP, acceptUDP := g.acceptTCP, g.acceptUDP
	if g.policy != nil {
		acceptTCP, acceptUDP = g.policeTCP, g.policeUDP
	}
	g.stack.SetTransportProtocolHandler(tcp.ProtocolNumber, tcp.NewForwarder(g.stack, leastBuffer, maxConnections, acceptTCP).HandlePacket)
	g.stack.SetTransportProtocolHandler(udp.ProtocolNumber, acceptUDP)
	sack := tcpip.TCPSACKEnabled(true)
	for _, err := range []tcpip.Error{
		g.stack.SetTransportProtocolOption(tcp.ProtocolNumber, &sack),
		g.stack.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPTimeWaitTimeoutOption(timeWait))),
		g.stack.CreateNIC(nicID, g.link),
		g.stack.SetPromiscuousMode(nicID, true),
		g.stack.SetSpoofing(nicID, true),
	} {
		if err != nil {
			return fmt.Errorf("setting up the gateway: %s", err)
		}
	}
	g.stack.SetRouteTable([]tcpip.Route{
		{Destination: header.IPv4EmptySubnet, NIC: nicID}, {Destination: header.IPv6EmptySubnet, NIC: nicID},
	})
	g.link.receive(g.tapPing)
	return nil
}

func toAddr(a tcpip.Address) netip.Addr {
	addr, _ := netip.AddrFromSlice(a.AsSlice())
	return addr.Unmap()
}

// tapPing records echo requests, the only packets beside TCP and UDP that a guest without
// capabilities can make.
func (g *Gateway) tapPing(packet []byte) {
	if _, to, payload := parsePing(packet); payload != nil {
		g.record(Record{Kind: ICMP, Host: g.names.host(toAddr(to)), Data: bytes.Clone(payload)})
	}
}

// parsePing gives no payload unless the packet is an echo request for another host than the gateway.
func parsePing(packet []byte) (from, to tcpip.Address, payload []byte) {
	echo := byte(header.ICMPv4Echo)
	if v4 := header.IPv4(packet); v4.IsValid(len(packet)) && v4.TransportProtocol() == header.ICMPv4ProtocolNumber {
		from, to, payload = v4.SourceAddress(), v4.DestinationAddress(), v4.Payload()
	} else if v6 := header.IPv6(packet); v6.IsValid(len(packet)) && v6.NextHeader() == uint8(header.ICMPv6ProtocolNumber) {
		from, to, payload, echo = v6.SourceAddress(), v6.DestinationAddress(), v6.Payload(), byte(header.ICMPv6EchoRequest)
	}
	if len(payload) > 0 && payload[0] == echo && !isOurs(toAddr(to)) {
		return from, to, payload
	}
	return from, to, nil
}

func (g *Gateway) acceptTCP(request *tcp.ForwarderRequest) {
	addr, port := toAddr(request.ID().LocalAddress), int(request.ID().LocalPort)
	c := &connection{Gateway: g, host: g.names.host(addr), port: port, id: g.conns.Add(1)}
	serve := c.serve
	switch {
	case port == dnsPort:
		serve = c.serveDNS
	case isOurs(addr) && port == 80 && g.Registry != nil:
		serve = func(conn net.Conn) { c.speakHTTP(g.ctx, conn, g.Registry) }
	}
	if port != dnsPort || !isOurs(addr) {
		c.record(Record{Kind: TCP})
	}
	var queue waiter.Queue
	endpoint, err := request.CreateEndpoint(&queue)
	request.Complete(err != nil)
	if err != nil {
		return
	}
	handler := func() {
		conn := c.open(&queue, endpoint)
		defer c.finish(conn)
		// What has arrived can still be read; after that, reads end.
		defer context.AfterFunc(g.ctx, func() {
			_ = conn.CloseRead()
			_ = conn.SetWriteDeadline(time.Now())
		})()
		serve(conn)
	}
	if !g.spawn(handler) {
		endpoint.Abort()
	}
}

// udpIdle is how long a flow is kept. A later datagram starts a new one.
const udpIdle = 200 * time.Millisecond

func (g *Gateway) acceptUDP(id stack.TransportEndpointID, packet *stack.PacketBuffer) bool {
	addr, port := toAddr(id.LocalAddress), int(id.LocalPort)
	host := g.names.host(addr)
	var queue waiter.Queue
	endpoint, err := udp.NewForwarderRequest(g.stack, id, packet).CreateEndpoint(&queue)
	if err != nil {
		// No answer can come from a broadcast or multicast address.
		g.record(Record{Kind: UDP, Host: host, Port: port, Data: packet.Data().AsRange().ToSlice()})
		return true
	}
	conn := gonet.NewUDPConn(&queue, endpoint)
	handler := func() {
		defer conn.Close()
		defer context.AfterFunc(g.ctx, func() { _ = endpoint.Shutdown(tcpip.ShutdownRead) })()
		for {
			data, ok := nextDatagram(endpoint, &queue)
			if !ok {
				if endpoint.Stats().(*tcpip.TransportEndpointStats).ReceiveErrors.ReceiveBufferOverflow.Value() > 0 {
					g.lost(host, "datagrams came faster than they could be examined")
				}
				return
			}
			var answer []byte
			if port == dnsPort {
				answer = g.resolve(data)
			}
			if answer == nil || !isOurs(addr) {
				g.record(Record{Kind: UDP, Host: host, Port: port, Data: data})
			}
			if answer != nil {
				_, _ = conn.Write(answer)
			}
		}
	}
	if !g.spawn(handler) {
		_ = conn.Close()
	}
	return true
}

// nextDatagram holds no buffer while it waits. It fails once the flow is idle or shut.
func nextDatagram(endpoint tcpip.Endpoint, queue *waiter.Queue) ([]byte, bool) {
	entry, ready := waiter.NewChannelEntry(waiter.ReadableEvents)
	queue.EventRegister(&entry)
	defer queue.EventUnregister(&entry)
	for idle := time.After(udpIdle); ; {
		var data bytes.Buffer
		_, err := endpoint.Read(&data, tcpip.ReadOptions{})
		if _, empty := err.(*tcpip.ErrWouldBlock); !empty {
			return data.Bytes(), err == nil
		}
		select {
		case <-ready:
		case <-idle:
			return nil, false
		}
	}
}
