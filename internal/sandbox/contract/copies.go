package contract

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"belljar/internal/sandbox"
)

func copiesGoTheirOwnWay(s suite) {
	spec := s.spec()
	spec.Network = true
	parent := s.start(spec)
	parent.resident(`memory = ["before"]; urandom = open("/dev/urandom", "rb", 0)`)
	parent.sh(`echo before >/tmp/file`)
	dir := parent.checkpoint()
	family := []*box{parent, s.restore(spec, dir), s.restore(spec, dir)}
	s.must(parent.agent.Identify(s.ctx, parent.id))

	seen := map[string]bool{}
	for _, b := range family {
		s.equal("memory", b.eval(`memory.append("after") or memory`), "['before', 'after']")
		s.equal("a file", b.sh(`echo after >>/tmp/file; cat /tmp/file`), "before\nafter")
		s.equal("the machine id", b.sh(`! (chmod u+w /etc/machine-id || echo >/etc/machine-id) 2>/dev/null && cat /etc/machine-id`), b.id)
		own := strings.Fields(b.eval(`" ".join([os.getrandom(16).hex(), urandom.read(16).hex()])`) + " " +
			b.sh(`cd /proc/sys/kernel/random; cat boot_id uuid; cut -d- -f1 /proc/self/maps | tr -d '\n'`) + " " +
			b.eval(`"-".join(str(socket.create_server(("127.0.0.1", 0)).getsockname()[1]) for _ in range(4))`))
		for i, what := range []string{"getrandom", "/dev/urandom", "the boot id", "a uuid", "a new program's addresses", "ports"} {
			if seen[own[i]] {
				s.Errorf("two copies share %s: %s", what, own[i])
			}
			seen[own[i]] = true
		}
		before := time.Now().Unix()
		now, _ := strconv.ParseInt(b.eval(`int(time.time())`), 10, 64)
		if after := time.Now().Unix(); now < before-1 || now > after+1 {
			s.Errorf("between %d and %d, the guest's clock said %d", before, after, now)
		}
		files, err := b.agent.InUse(s.ctx)
		s.must(err)
		if python := b.eval(`os.readlink("/proc/self/exe")`); !slices.Contains(files, python) ||
			slices.ContainsFunc(files, func(f string) bool { return strings.HasPrefix(f, "/tmp/") || f == sandbox.AgentPath }) {
			s.Errorf("with %s running, these are in use: %q", python, files)
		}
	}
}
