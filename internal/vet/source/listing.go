package source

import (
	"cmp"
	"slices"
	"strings"
)

// readListing returns server.json, the MCP registry's description of a server, or nil.
// The name is a common one, so a file of another shape, or a broken one, is no error.
func readListing(f folder) object {
	listing, _ := parseJSON("server.json", f.hint("server.json"))
	if listing["packages"] == nil && listing["remotes"] == nil && !mentionOfMCP().MatchString(listing.text("$schema")) {
		return nil
	}
	return listing
}

// either reads a field under its present name or its older one.
func (o object) either(camel, snake string) any {
	if value, ok := o[camel]; ok {
		return value
	}
	return o[snake]
}

func (x *examples) readListing(listing object, p Package) {
	for _, item := range asList(listing["packages"]) {
		pkg := asObject(item)
		registry := cmp.Or(asText(pkg.either("registryType", "registry_type")), pkg.text("registry_name"))
		if registry != "" && registry != p.Ecosystem {
			continue
		}
		launch := Launch{Env: map[string]string{}}
		for _, item := range asList(pkg.either("packageArguments", "package_arguments")) {
			launch.Args = append(launch.Args, listedArgument(asObject(item))...)
		}
		for _, item := range asList(pkg.either("environmentVariables", "environment_variables")) {
			if value, ok := listedValue(asObject(item)); ok {
				launch.Env[asObject(item).text("name")] = value
			}
		}
		r := rankConfig
		if !slices.Contains([]string{"", "stdio"}, pkg.at("transport").text("type")) {
			r = rankHTTP
		}
		x.add(launch, r)
	}
}

func listedArgument(arg object) []string {
	value, ok := listedValue(arg)
	name := arg.text("name")
	switch {
	case !ok:
		return nil
	case arg.text("type") != "named" || name == "":
		return []string{value}
	case !strings.HasPrefix(name, "-"):
		name = "--" + name
	}
	if arg.text("format") == "boolean" {
		if value == "false" {
			return nil
		}
		return []string{name}
	}
	return []string{name, value}
}

// listedValue returns the value of an input that is fixed or required; failing that, a placeholder of the form <hint>.
func listedValue(input object) (string, bool) {
	if value := input.text("value"); value != "" {
		return value, true
	}
	if input.either("isRequired", "is_required") != true {
		return "", false
	}
	hint := cmp.Or(asText(input.either("valueHint", "value_hint")), strings.TrimLeft(input.text("name"), "-"), "value")
	choices := append(input.texts("default"), input.texts("choices")...)
	return cmp.Or(append(choices, input.text("placeholder"), "<"+hint+">")...), true
}
