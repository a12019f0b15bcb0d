package report

// Live is the part of a run's record that says that it had a real network.
type Live struct {
	// Reached lists the hosts that it was let through to, and Refused those that it was kept from.
	Reached []string `json:"reached"`
	Refused []string `json:"refused"`
	// Secrets names the variables whose real values were put into its requests to their hosts.
	Secrets []string `json:"secrets"`
}
