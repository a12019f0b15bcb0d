package e2b

import (
	"fmt"
	"reflect"
	"testing"

	"belljar/internal/surface"
)

func TestSurfaceOfTheRoutes(t *testing.T) {
	l := New(Server{})
	var facts []string
	add := func(where string, handler any) {
		eachPattern(reflect.ValueOf(handler), map[uintptr]bool{}, func(pattern string) { facts = append(facts, where+" "+pattern) })
	}
	add("api", l.rest)
	for port, s := range l.services {
		add(fmt.Sprint(port), s.handler)
	}
	surface.Hold(t, "e2b", facts)
}

// eachPattern finds the patterns of every ServeMux in a value, since a mux does not list them.
func eachPattern(v reflect.Value, seen map[uintptr]bool, found func(string)) {
	switch v.Kind() {
	case reflect.Pointer:
		if !seen[v.Pointer()] {
			seen[v.Pointer()] = true
			eachPattern(v.Elem(), seen, found)
		}
	case reflect.Interface:
		eachPattern(v.Elem(), seen, found)
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			eachPattern(item, seen, found)
		}
	case reflect.Struct:
		if v.Type().String() == "http.pattern" {
			found(v.FieldByName("str").String())
			return
		}
		for i := range v.NumField() {
			// Below a handler there are no more routes.
			if v.Type().Field(i).Name != "handler" {
				eachPattern(v.Field(i), seen, found)
			}
		}
	}
}
