package deploy

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// The manual has the job's secret written to a file of this name in the checkout.
func TestTheSecretStaysOutOfCommitsAndImages(t *testing.T) {
	for file, pattern := range map[string]string{"../../.gitignore": "secret", "../../.dockerignore": "**/secret", "Dockerfile.dockerignore": "**/secret"} {
		text, err := os.ReadFile(file)
		if err != nil || !slices.Contains(strings.Fields(string(text)), pattern) {
			t.Errorf("%s does not list %s: %v", file, pattern, err)
		}
	}
}
