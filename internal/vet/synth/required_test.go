package synth

import "testing"

func TestRequiredOnlyDropsOptionalArgumentsOnce(t *testing.T) {
	schema := []byte(`{"required": ["query"]}`)
	bare, ok := RequiredOnly(Call{Arguments: []byte(`{"query":"a","regionUrl":"https://example.com/"}`)}, schema)
	if !ok || string(bare.Arguments) != `{"query":"a"}` {
		t.Fatalf("got %s, %v", bare.Arguments, ok)
	}
	if again, ok := RequiredOnly(bare, schema); ok {
		t.Errorf("a call with nothing to drop gave another: %s", again.Arguments)
	}
}
