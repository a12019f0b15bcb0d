package hosts

import "slices"

// declared is what a package says it talks to.
type declared struct {
	egress   []string
	named    map[string]string // host → the text that names it
	siblings map[string]string // registrable domain → the text that names a host of it
	services []*service
}

func newDeclared(f Facts) declared {
	d := declared{egress: hostsOf(f.Egress), named: map[string]string{}, siblings: map[string]string{}}
	d.addMentions(f.Readme, "the README")
	d.addMentions(f.Description, "the description")

	// Only the description counts here: nearly every README mentions GitHub or Discord in passing.
	prose := proseWords(f.Description)
	for i := range services {
		if s := &services[i]; s.namedIn(prose) {
			d.services = append(d.services, s)
		}
	}
	return d
}

func (d *declared) addMentions(text, source string) {
	for host := range mentions(text) {
		d.named[host] = source
		if domain := registrable(host); domain != "" && !isShared(host) {
			d.siblings[domain] = source
		}
	}
}

func (d *declared) covers(host string) (why string, ok bool) {
	// An entry such as "com" would declare half the internet, so it stands for itself only.
	listed := func(entry string) bool { return host == entry || within(host, entry) && !isTopLevel(entry) }
	if slices.ContainsFunc(d.egress, listed) {
		return "is listed in belljar.yaml", true
	}
	if source, ok := d.named[host]; ok {
		return "is named in " + source, true
	}
	if source, ok := d.siblings[registrable(host)]; ok && !isShared(host) {
		return "shares its domain with a host named in " + source, true
	}
	for _, s := range d.services {
		if s.runs(host) {
			return "is run by " + s.name + ", which the description names", true
		}
	}
	return "", false
}
