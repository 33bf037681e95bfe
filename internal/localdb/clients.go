package localdb

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

var interpreters = map[string]string{".py": "python", ".rb": "ruby", ".php": "php", ".java": "java", ".js": "node"}

// Script returns the command that runs a script with the drivers that scripts/install-clients has
// unpacked. It inherits only PATH, so that no setting of the user's reaches a driver.
func Script(ctx context.Context, path string, args ...string) (*exec.Cmd, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(cache, "shardway", "clients")
	if _, err := os.Stat(filepath.Join(folder, "installed")); err != nil {
		return nil, fmt.Errorf(`the drivers are not installed. Run "make clients" in shardway's source folder: %w`, err)
	}
	cmd := exec.CommandContext(ctx, filepath.Join(folder, "bin", interpreters[filepath.Ext(path)]), append([]string{path}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TZ=UTC", "PYTHONPYCACHEPREFIX=" + filepath.Join(folder, "bytecode")}
	return cmd, nil
}
