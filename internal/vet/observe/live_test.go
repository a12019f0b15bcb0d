package observe

import (
	"fmt"
	"testing"

	"belljar/internal/egress"
	"belljar/internal/vet/launch"
)

func TestAGuestsNameOpensOnlyItself(t *testing.T) {
	var n opening
	for _, host := range []string{"a.test", "*.a.test", "*", "a.test:22", "get a.test", "http://b.test", "localhost", "127.0.0.1", egress.HostLoopback, "a.test", "b.a.test"} {
		n.allow(host)
	}
	if got := fmt.Sprint(n.policy.Rules); got != "[a.test b.a.test]" {
		t.Errorf("got %s", got)
	}
}

func TestThePlaceholderFollowsTheCanary(t *testing.T) {
	o := &observer{recorder: newRecorder()}
	o.Live = &Live{Policy: egress.Policy{Credentials: []egress.Credential{{Name: "ACME_API_KEY", Placeholder: "unused", Value: "real"}}}}
	o.prepareLive()
	first := o.opening.policy.Credentials[0].Placeholder
	command := o.command([]string{"acme"}, launch.Attempt{Secrets: map[string]string{"ACME_API_KEY": "ak_"}})
	second := o.opening.policy.Credentials[0].Placeholder
	if first != o.canaries[0].Value || second == first || fmt.Sprint(command.Env) != "[ACME_API_KEY="+second+"]" {
		t.Errorf("it was %s and then %s, and the guest has %q", first, second, command.Env)
	}
}
