// Fills the working directory with a module proxy. Its one module has Delve's name, and runs the Delve in the argument.
package main

import (
	"archive/zip"
	"fmt"
	"os"
)

const module = "github.com/go-delve/delve"

const program = `package main

import ("os"; "syscall")

func main() { panic(syscall.Exec(%q, os.Args, os.Environ())) }
`

func main() {
	versions, manifest := module+"/@v/", "module "+module+"\n"
	os.MkdirAll(versions, 0o700)
	os.WriteFile(versions+"list", []byte("v1.0.0\n"), 0o600)
	os.WriteFile(versions+"v1.0.0.info", []byte(`{"Version": "v1.0.0"}`), 0o600)
	os.WriteFile(versions+"v1.0.0.mod", []byte(manifest), 0o600)
	file, _ := os.Create(versions + "v1.0.0.zip")
	archive := zip.NewWriter(file)
	for name, text := range map[string]string{"go.mod": manifest, "cmd/dlv/main.go": fmt.Sprintf(program, os.Args[1])} {
		entry, _ := archive.Create(module + "@v1.0.0/" + name)
		entry.Write([]byte(text))
	}
	archive.Close()
}
