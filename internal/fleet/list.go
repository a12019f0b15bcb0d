package fleet

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"belljar/internal/api"
)

// describe is a sandbox as callers see it. The caller holds f.mu.
func (f *Fleet) describe(b *box) api.Sandbox {
	s := b.Sandbox
	s.Egress = f.inForce(b.record)
	return s
}

// Get describes a sandbox, on whichever node it is, without waking it.
func (f *Fleet) Get(who Caller, id string) (api.Sandbox, error) {
	f.mu.Lock()
	b, err := f.find(who, id)
	if f.peer != nil && isKey(id) && (errors.Is(err, ErrMoved) || f.boxes[id] == nil && api.CodeOf(err) == api.NotFound) {
		f.mu.Unlock()
		return f.getShared(who, id)
	}
	defer f.mu.Unlock()
	if err != nil {
		return api.Sandbox{}, err
	}
	return f.describe(b), nil
}

// List describes the sandboxes that have all of these labels, oldest first.
func (f *Fleet) List(who Caller, labels map[string]string) ([]api.Sandbox, error) {
	if f.peer != nil {
		return f.listShared(who, labels)
	}
	return f.Here(who, labels), nil
}

// Here is List for this node alone. It needs no database.
func (f *Fleet) Here(who Caller, labels map[string]string) []api.Sandbox {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := []api.Sandbox{}
	for id, b := range f.boxes {
		if b.visible() && who.sees(b.Tenant, id) && hasLabels(b.Sandbox, labels) {
			list = append(list, f.describe(b))
		}
	}
	return oldestFirst(list)
}

func hasLabels(s api.Sandbox, labels map[string]string) bool {
	for key, value := range labels {
		if held, ok := s.Labels[key]; !ok || value != "" && held != value {
			return false
		}
	}
	return true
}

func oldestFirst(list []api.Sandbox) []api.Sandbox {
	slices.SortFunc(list, func(a, b api.Sandbox) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return list
}

// IDs lists those of this node's sandboxes, in no order.
func (f *Fleet) IDs() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.boxes))
}
