package server

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"belljar/internal/api"
	"belljar/internal/cluster"
	"belljar/internal/server/peer"
)

// openPeers lets a cluster's node pass requests to the others.
func (s *Server) openPeers() error {
	if s.node == nil {
		return nil
	}
	self := s.node.Self()
	own, err := url.Parse(self.URL)
	if err != nil {
		return err
	}
	s.nodeHost = bareHost(own.Host)
	s.peers = peer.New(peer.Config{
		Run: self.Run, Key: s.node.Secrets().Key("forwarding"), Roots: s.settings.Load().Cluster.Roots, Members: s.node.Members,
	})
	s.undo = append(s.undo, s.peers.Close)
	return nil
}

func (s *Server) clusterRoutes() {
	handle(s, route{ownToken, "GET /cluster/members", "listMembers", "List the live nodes, to which a client may follow a redirect"},
		func(context.Context, *struct{}) ([]api.Member, error) {
			members := []api.Member{}
			for _, n := range s.clusterNodes() {
				if n.State == api.NodeAlive {
					members = append(members, api.Member{Name: n.Name, URL: n.URL})
				}
			}
			return members, nil
		})
	handle(s, route{rootOnly, "GET /cluster/nodes", "listClusterNodes", "Describe the cluster's nodes, the dead ones too"},
		func(context.Context, *struct{}) ([]api.ClusterNode, error) { return listed(s.clusterNodes()), nil })
	handleEmpty(s, route{rootOnly, "DELETE /cluster/nodes/{name}", "forgetNode", "Declare that nothing runs on a dead node, which frees its volumes"},
		func(ctx context.Context, in *Named) error {
			if s.node == nil {
				return api.Errorf(api.NotFound, "this server is no part of a cluster, so there is no node to forget")
			}
			return s.node.Forget(ctx, in.Name)
		})
}

// clusterNodes is by name, from memory, and empty on a single node.
func (s *Server) clusterNodes() (nodes []api.ClusterNode) {
	if s.node == nil {
		return nil
	}
	for _, m := range s.node.Members() {
		n := api.ClusterNode{Name: m.Name, URL: m.URL, State: api.NodeDead, Version: m.Version}
		if m.Alive {
			n.State, n.Heard, n.Draining = api.NodeAlive, m.Heard, m.Hints.Draining
			n.Running, n.Load, n.Warm = m.Hints.Running, m.Hints.Load, m.Hints.Warm
		}
		nodes = append(nodes, n)
	}
	slices.SortFunc(nodes, func(a, b api.ClusterNode) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.State, b.State))
	})
	return nodes
}

// othersTakeWork says that another node is alive, and does not drain.
func (s *Server) othersTakeWork() bool {
	return s.node != nil && slices.ContainsFunc(s.node.Members(), func(m cluster.Member) bool {
		return m.Alive && !m.Hints.Draining && m.Run != s.node.Run()
	})
}
