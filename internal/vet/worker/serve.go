package worker

import (
	"encoding/json"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// maxMemory caps the worker. Its collector works harder well before that.
const maxMemory = 3 << 30

// Role returns the worker's main function if this process was started to be one, and else nil.
func Role() func() error {
	args := roleArgs()
	switch {
	case len(args) < 2 || args[0] != roleName:
		return nil
	case len(args) > 2:
		return func() error { return os.RemoveAll(args[1]) }
	}
	return serve
}

type runner interface {
	run(input json.RawMessage) (any, error)
	named(name string) bool
}

func (j job[In, Out]) named(name string) bool { return j.name == name }

func (j job[In, Out]) run(input json.RawMessage) (any, error) {
	var in In
	if err := json.Unmarshal(input, &in); err != nil {
		return nil, err
	}
	return j.do(in)
}

func serve() error {
	debug.SetMemoryLimit(maxMemory / 2)
	debug.SetGCPercent(400) // Trees are made and dropped by the thousand.
	if err := confine(); err != nil {
		return err
	}
	var mu sync.Mutex
	encoder := json.NewEncoder(os.Stdout)
	slots := make(chan struct{}, 2*runtime.NumCPU())
	for decoder := json.NewDecoder(os.Stdin); ; {
		var r request
		if decoder.Decode(&r) != nil {
			return cleanUp(roleArgs()[1])
		}
		go func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			answer := r.answer()
			mu.Lock()
			defer mu.Unlock()
			_ = encoder.Encode(answer) // If our parent is gone, the loop above ends.
		}()
	}
}

func (r request) answer() reply {
	for _, j := range jobs() {
		if !j.named(r.Job) {
			continue
		}
		var output []byte
		out, err := j.run(r.Input)
		if err == nil {
			output, err = json.Marshal(out)
		}
		if err != nil {
			return reply{ID: r.ID, Error: err.Error()}
		}
		return reply{ID: r.ID, Output: output}
	}
	return reply{ID: r.ID, Error: "the worker has no job " + r.Job}
}
