package web

import (
	"fmt"
	"testing"
	"time"
)

func TestAddressesPastTheTableShareOneAllowance(t *testing.T) {
	var a attempts
	taken, now := 0, time.Now()
	for i := range mostAddresses + 2*mostAttempts {
		if _, ok := a.take(fmt.Sprintf("10.0.%d.%d:1", i>>8, i&255), now); ok {
			taken++
		}
	}
	if taken != mostAddresses+mostAttempts || len(a.from) != mostAddresses+1 {
		t.Errorf("%d attempts were taken, of %d addresses", taken, len(a.from))
	}
}
