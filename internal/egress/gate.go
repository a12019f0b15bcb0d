// Package egress lets a guest reach the hosts that a policy names, and no others, with credentials
// that it never sees. It is the only sandbox code that dials.
package egress
