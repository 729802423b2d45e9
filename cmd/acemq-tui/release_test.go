package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestTheManifestRunsTheImageThatAReleaseBuilds(t *testing.T) {
	var release struct {
		Kos []struct {
			Repositories, Tags []string
			User               string
			Base               string `yaml:"base_image"`
		}
	}
	if err := yaml.Unmarshal([]byte(read(t, ".goreleaser.yaml")), &release); err != nil || len(release.Kos) != 1 {
		t.Fatalf("want one image, and got %v, %v", release.Kos, err)
	}
	image := release.Kos[0]
	if strings.Contains(image.Base, "{{") {
		t.Errorf("GoReleaser expands no template in the base image %q, so no image could be built", image.Base)
	}

	module := regexp.MustCompile(`module (\S+)`).FindStringSubmatch(read(t, "go.mod"))[1]
	name := strings.Replace(module, "github.com", "ghcr.io", 1)
	if !slices.Equal(image.Repositories, []string{name}) || !slices.Contains(image.Tags, "latest") {
		t.Errorf("a release pushes %v with the tags %v, and not %s:latest", image.Repositories, image.Tags, name)
	}
	for _, line := range []string{"image: " + name + ":latest\n", "runAsUser: " + image.User + "\n"} {
		if !strings.Contains(read(t, "docs/watch/kubernetes.yaml"), line) {
			t.Errorf("the manifest lacks the line %q", line)
		}
	}
}
