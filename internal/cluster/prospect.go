package cluster

// Prospect is how a claim would fare on this node.
type Prospect struct {
	Pool string
	// Warmable says that a warm sandbox of the pool would fit the claim, and Warm that there is one here.
	Warmable, Warm bool
	// Refused says that this node drains, is full, or cannot wake the memory of the claim's snapshot.
	Refused bool
	// Suits says whether another node could serve the claim. With nil, all can.
	Suits func(Member) bool
}
