package risk

import (
	"strings"
	"sync"
)

type verb struct {
	level    level
	doubtful bool
	noun     bool // as often a thing as an act: a release, a commit, a run
}

var verbs = sync.OnceValue(func() map[string]verb {
	table := map[string]verb{}
	for _, row := range []struct {
		verb
		words string
	}{
		{verb{level: read}, `get list read search find fetch retrieve describe show view inspect lookup browse return explain
			compare calculate compute estimate summarize summarise analyze analyse detect identify validate verify discover locate
			explore grep glob cat ls whoami recall recommend suggest classify predict parse decode diagnose display tell look peek
			enumerate determine examine assess obtain scrape extract`},
		{verb{level: read, noun: true}, `check query count status info stats detail details history diff preview ping health help echo
			tail head stat exists tree metadata summary overview usage version schema wait poll forecast logs`},
		{verb{level: write}, `create add insert append send submit publish assign unassign invite register enable disable activate
			deactivate approve reject rename modify edit attach detach hibernate suspend resume pause restart reboot install
			subscribe unsubscribe unarchive unlock unpin mute unmute reopen provision duplicate ingest pay buy sell grant mkdir
			update set put write save upload move upsert apply configure unlink disconnect dispatch finalize`},
		{verb{level: write, noun: true}, `fork clone copy commit push merge post reply comment deploy start stop close archive restore
			import sync schedule book store mark tag label pin lock link transfer refund patch change trigger launch scale share
			upgrade toggle checkout click press type fill drag vote follow record release rebase place play log`},
		{verb{level: write, doubtful: true}, `generate make build convert export download open connect navigate capture render
			transform switch manage initialize init login authenticate select refresh`},
		{verb{level: destructive}, `delete remove destroy erase wipe purge truncate terminate kill overwrite uninstall revoke prune
			rm rmdir del discard evict deprovision deregister unregister teardown shred forget expunge unpublish`},
		{verb{level: destructive, noun: true}, `drop clear reset flush cancel replace revert rollback trash ban cleanup shutdown`},
	} {
		for word := range strings.FieldsSeq(row.words) {
			table[word] = row.verb
		}
	}
	return table
})

// Lists of words, each with a space on either side.
const (
	runners = " run exec execute eval evaluate invoke "
	// programs are what makes a runner able to do anything.
	programs = " command commands cmd code script scripts shell bash powershell python javascript js terminal snippet cli arbitrary applescript kubectl expression "
	// queries can change data too, unless the tool says that it only reads.
	queries = " sql cypher statement statements graphql mutation ddl dml "
	// interpreters are names that say it alone.
	interpreters = " bash sh shell exec eval terminal powershell cmd repl ssh kubectl cli "
	// overwriters replace what a file held.
	overwriters = " write save put edit patch move update "
	files       = " file files "
	joiners     = " and or then "
	// openers may come before a description's verb.
	openers = " this tool function endpoint will can use used it to a an the that which is allows allow lets let you helps help safely batch bulk also "
)

func in(list, word string) bool { return word != "" && strings.Contains(list, " "+word+" ") }

// base undoes the third person: "deletes", "pushes", "modifies".
func base(word string) string {
	for _, ending := range [][2]string{{"", ""}, {"s", ""}, {"es", ""}, {"ies", "y"}} {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok {
			if _, known := verbs()[stem+ending[1]]; known || in(runners, stem) {
				return stem + ending[1]
			}
		}
	}
	return word
}
