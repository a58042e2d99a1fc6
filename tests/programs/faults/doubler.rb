# A program to attach to: it answers each line of stdin.
require "debug/session"
require "socket"

$stdout.sync = true
port = TCPServer.open("127.0.0.1", 0) { |server| server.addr[1] }
DEBUGGER__.open_tcp(host: "127.0.0.1", port: port, nonstop: true)
puts port
while (line = $stdin.gets)
  answer = line.to_i * 2
  puts answer # @answer
end
