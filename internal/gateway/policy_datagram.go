package gateway

import (
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/checksum"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"
)

// policeUDP answers a lookup, whichever resolver it was meant for. For any other datagram it
// returns false, and the stack tells the guest that the port is closed.
func (g *Gateway) policeUDP(id stack.TransportEndpointID, packet *stack.PacketBuffer) bool {
	addr, port, data := toAddr(id.LocalAddress), int(id.LocalPort), packet.Data().AsRange().ToSlice()
	var answer []byte
	if port == dnsPort {
		answer = g.resolve(data)
	}
	if answer == nil || !isOurs(addr) {
		g.record(Record{Kind: UDP, Host: g.names.host(addr), Port: port, Data: data})
	}
	if answer == nil {
		g.policy.Refused(UDP, g.names.host(addr), port, "only TCP leaves a sandbox")
		return false
	}
	var queue waiter.Queue
	if endpoint, err := udp.NewForwarderRequest(g.stack, id, packet).CreateEndpoint(&queue); err == nil {
		conn := gonet.NewUDPConn(&queue, endpoint)
		_, _ = conn.Write(answer)
		_ = conn.Close()
	}
	return true
}

// refusePing answers an echo request with "prohibited", where the stack would play the host.
func (g *Gateway) refusePing(packet []byte) bool {
	from, to, payload := parsePing(packet)
	if payload == nil {
		return false
	}
	g.policy.Refused(ICMP, g.names.host(toAddr(to)), 0, "only TCP leaves a sandbox")
	const quoted, hops = 128, 64
	message := append(make([]byte, header.ICMPv4MinimumSize), packet[:min(len(packet), quoted)]...)
	if header.IPVersion(packet) == header.IPv4Version {
		icmp, ip := header.ICMPv4(message), make(header.IPv4, header.IPv4MinimumSize)
		icmp.SetType(header.ICMPv4DstUnreachable)
		icmp.SetCode(header.ICMPv4AdminProhibited)
		icmp.SetChecksum(^checksum.Checksum(icmp, 0))
		ip.Encode(&header.IPv4Fields{
			TotalLength: uint16(len(ip) + len(icmp)), TTL: hops, Protocol: uint8(header.ICMPv4ProtocolNumber), SrcAddr: to, DstAddr: from,
		})
		ip.SetChecksum(^ip.CalculateChecksum())
		g.link.send(append(ip, icmp...)) //nolint:makezero // The header has been filled in.
		return true
	}
	icmp, ip := header.ICMPv6(message), make(header.IPv6, header.IPv6MinimumSize)
	icmp.SetType(header.ICMPv6DstUnreachable)
	icmp.SetCode(header.ICMPv6Prohibited)
	icmp.SetChecksum(header.ICMPv6Checksum(header.ICMPv6ChecksumParams{Header: icmp, Src: to, Dst: from}))
	ip.Encode(&header.IPv6Fields{
		PayloadLength: uint16(len(icmp)), HopLimit: hops, TransportProtocol: header.ICMPv6ProtocolNumber, SrcAddr: to, DstAddr: from,
	})
	g.link.send(append(ip, icmp...)) //nolint:makezero // The header has been filled in.
	return true
}
