package fleet

import (
	"testing"

	"belljar/internal/api"
	"belljar/internal/sandbox"
)

func TestARenamedVolumeKeepsItsOneWriter(t *testing.T) {
	writer := &box{machine: &machine{plan: &plan{Spec: sandbox.Spec{Mounts: []sandbox.Mount{{Source: "/srv/a", Writable: true}}}}}}
	writer.Volumes = []api.Attachment{{Name: "old", Write: true}}
	f := &Fleet{boxes: map[string]*box{"writer": writer}}
	for path, want := range map[string]api.Code{"/srv/a": api.Conflict, "/srv/a/part": api.Conflict, "/srv": api.Conflict, "/srv/ab": ""} {
		f.settings.Volumes = map[string]Volume{"new": {Path: path}}
		if err := f.admitVolume("", api.Attachment{Name: "new", Write: true}); api.CodeOf(err) != want {
			t.Errorf("a second writer at %s got %v, want %q", path, err, want)
		}
	}
}
