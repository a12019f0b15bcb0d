package unpack

import "fmt"

// A census checks each entry of one walk and holds the walk to its limits.
// Sizes are charged before any content is read, so a bomb is refused at its header.
type census struct {
	limits  Limits
	entries int
	bytes   int64
	links   map[string]bool
}

func newCensus(lim Limits) *census {
	return &census{limits: lim, links: map[string]bool{}}
}

// admit returns the entry's clean name.
func (c *census) admit(e entry) (string, error) {
	name, err := cleanName(e.name)
	if err != nil {
		return "", err
	}
	if len(c.links) > 0 {
		for parent := range parents(name) {
			if c.links[parent] {
				return "", escapes(e.name, fmt.Sprintf("through the link %q", parent))
			}
		}
	}
	if e.isLink() {
		c.links[name] = true
	}
	if c.entries++; c.entries > c.limits.Files {
		return "", tooMany(c.limits)
	}
	if e.size < 0 || e.size > c.limits.Bytes-c.bytes {
		return "", fmt.Errorf("it grows past the limit of %s at %q; %s", byteSize(c.limits.Bytes), name, shrinkAdvice)
	}
	c.bytes += e.size
	return name, nil
}

const shrinkAdvice = "if it is yours, leave out what the package does not need to run"

func tooMany(lim Limits) error {
	return fmt.Errorf("it has more than %d files and folders; %s", lim.Files, shrinkAdvice)
}

func byteSize(n int64) string {
	unit := 0
	units := [...]string{"bytes", "KiB", "MiB", "GiB"}
	for ; unit < len(units)-1 && n >= 1024 && n%1024 == 0; unit++ {
		n /= 1024
	}
	return fmt.Sprintf("%d %s", n, units[unit])
}
