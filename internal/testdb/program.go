package testdb

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Build builds shardway in a folder, and returns its path.
func Build(ctx context.Context, folder string) (string, error) {
	path := filepath.Join(folder, "shardway")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", path, "github.com/shardway/shardway/cmd/shardway").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building shardway: %w\n%s", err, out)
	}
	return path, nil
}
