package cli

import "net/netip"

// forbiddenAddresses are those that no rule and no admitted range can reach, beside the well-known ones.
func forbiddenAddresses() (all []netip.Addr, err error) {
	for _, variable := range []string{"BELLJAR_SENTINEL", "BELLJAR_METADATA"} {
		list, err := addresses(variable)
		if err != nil {
			return nil, err
		}
		for _, addr := range list {
			all = append(all, netip.MustParseAddr(addr))
		}
	}
	return all, nil
}
