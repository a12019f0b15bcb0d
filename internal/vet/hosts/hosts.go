// Package hosts says what a host that a target reached is to that target: its vendor, a host
// that it declared, or a stranger. It is pure: everything it knows comes from [Facts] and its tables.
//
// Vendor and Declared rest on the author's word, so they excuse a connection but never a stolen key.
package hosts

import "slices"

// Class is a host's relation to the target.
type Class string

const (
	Registry   Class = "registry"   // the package registry
	Vendor     Class = "vendor"     // whoever the package is named after or published by
	Declared   Class = "declared"   // listed under egress, or named by the description or README
	Synthetic  Class = "synthetic"  // named by our own arguments
	Download   Class = "download"   // served a release file during install; see IsDownload
	Internal   Class = "internal"   // the SSRF sentinel and the metadata services
	Undeclared Class = "undeclared" // none of the above
)

// Facts is what is known about a target and its run. An entry in a list may be a name or an
// address, with or without a port, or a URL.
type Facts struct {
	Name, Description, Readme string

	Homepages []string
	Egress    []string // from belljar.yaml; subdomains included
	Registry  []string
	Synthetic []string // hosts that our arguments named; the example domains always are
	Internal  []string // sentinel and metadata addresses and names
}

// Classifier classes hosts for one target. It is safe for concurrent use.
type Classifier struct {
	internal, registry, synthetic []string

	vendor   vendor
	declared declared
}

// New reads the facts once, so that [Classifier.Class] is cheap.
func New(f Facts) *Classifier {
	return &Classifier{
		internal:  hostsOf(f.Internal),
		registry:  hostsOf(f.Registry),
		synthetic: hostsOf(f.Synthetic),
		vendor:    newVendor(f),
		declared:  newDeclared(f),
	}
}

// exampleDomains fill every README and our own arguments, so no author gets to claim them.
var exampleDomains = []string{"example.com", "example.org", "example.net"}

// Class classes a name or an IP address, and gives the reason as a phrase whose subject is the
// host. It never returns [Download], which depends on the request.
func (c *Classifier) Class(host string) (class Class, why string) {
	host = normalise(host)
	switch {
	case withinAny(host, exampleDomains):
		return Synthetic, "is reserved for examples"
	case slices.Contains(c.internal, host):
		return Internal, "is an internal address"
	case slices.Contains(c.registry, host):
		return Registry, "is the package registry"
	}
	if why, ok := c.vendor.runs(host); ok {
		return Vendor, why
	}
	if why, ok := c.declared.covers(host); ok {
		return Declared, why
	}
	if slices.Contains(c.synthetic, host) {
		return Synthetic, "was named by our own arguments"
	}
	return Undeclared, "is not named by the package, its README or belljar.yaml"
}

// Metadata returns the usual addresses and names of cloud metadata services.
func Metadata() []string {
	return []string{
		"169.254.169.254", // AWS, Google Cloud, Azure, Oracle, DigitalOcean, OpenStack
		"169.254.170.2",   // AWS ECS
		"169.254.170.23",  // AWS EKS
		"169.254.0.23",    // Tencent Cloud
		"100.100.100.200", // Alibaba Cloud
		"168.63.129.16",   // Azure's host agent
		"fd00:ec2::254",   // AWS
		"fd00:ec2::23",    // AWS EKS
		"fd20:ce::254",    // Google Cloud
		"fe80::a9fe:a9fe", // OpenStack
		"metadata",
		"metadata.google.internal",
		"metadata.goog",
		"metadata.tencentyun.com",
		"instance-data",
		"instance-data.ec2.internal",
	}
}
