#!/usr/bin/env node
// The npm package's command: runs the binary for this system in its own place.
'use strict';

const { spawn } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const system = `${process.platform}-${process.arch}`;
const binary = path.join(__dirname, 'bin', system, process.platform === 'win32' ? 'mcp-debugger.exe' : 'mcp-debugger');
if (!fs.existsSync(binary)) {
  const others = fs.readdirSync(path.join(__dirname, 'bin')).join(', ');
  console.error(`mcp-debugger: this package has no binary for ${system}, only for ${others}.`);
  process.exit(1);
}

const server = spawn(binary, process.argv.slice(2), { stdio: 'inherit' });
// A terminal sends Ctrl-C to the binary too, and a second signal would make it exit without cleaning up.
process.on('SIGINT', () => require('node:tty').isatty(0) || server.kill('SIGINT'));
process.on('SIGTERM', () => server.kill('SIGTERM'));
process.on('SIGHUP', () => server.kill('SIGHUP'));
server.on('error', (error) => {
  console.error(`mcp-debugger: cannot start ${binary}: ${error.message}`);
  process.exit(1);
});
server.on('exit', (code, signal) => process.exit(signal ? 128 + require('node:os').constants.signals[signal] : code));
