package server

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// bounds are those of every histogram, in seconds.
var bounds = [...]float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}

type histogram struct {
	count   int64
	sum     time.Duration
	buckets [len(bounds)]int64
}

// series holds a histogram for each set of labels. No label may take a caller's text.
type series struct {
	mu sync.Mutex
	by map[string]*histogram
}

// labels takes names and values in turn. Values are our own words, or names that the fleet has checked.
func labels(pairs ...string) string {
	var b strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		b.WriteString("," + pairs[i] + `="` + pairs[i+1] + `"`)
	}
	return b.String()[1:]
}

func (s *series) add(labels string, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.by[labels]
	if h == nil {
		if h = new(histogram); s.by == nil {
			s.by = map[string]*histogram{}
		}
		s.by[labels] = h
	}
	h.count, h.sum = h.count+1, h.sum+took
	if i, _ := slices.BinarySearch(bounds[:], took.Seconds()); i < len(bounds) {
		h.buckets[i]++
	}
}

// page is an exposition under way. Samples belong to the family that was last begun.
type page struct {
	bytes.Buffer
	name string
}

func (p *page) family(name, kind, help string) *page {
	p.name = "belljar_" + name
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", p.name, help, kind)
	return p
}

func (p *page) sample(suffix, labels string, value any) {
	if labels != "" {
		labels = "{" + labels + "}"
	}
	fmt.Fprintf(p, "%s%s%s %v\n", p.name, suffix, labels, value)
}

func (s *series) each(f func(labels string, h *histogram)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, labels := range slices.Sorted(maps.Keys(s.by)) {
		f(labels, s.by[labels])
	}
}

func (p *page) count(labels string, h *histogram) { p.sample("", labels, h.count) }

func (p *page) histogram(labels string, h *histogram) {
	var below int64
	for i, bound := range bounds {
		below += h.buckets[i]
		p.sample("_bucket", fmt.Sprintf(`%s,le="%v"`, labels, bound), below)
	}
	p.sample("_bucket", labels+`,le="+Inf"`, h.count)
	p.sample("_sum", labels, h.sum.Seconds())
	p.sample("_count", labels, h.count)
}

func oneIf(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
