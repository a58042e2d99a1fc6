# frozen_string_literal: true

# Required through RUBYOPT by each Ruby process of a launch: loads the debug gem and the extension, and calls us.
# Every Ruby that the launch starts reads this file, so it keeps to syntax that old ones know.

return if File.basename($PROGRAM_NAME).match?(/\Abundler?[\d.]*\z/)

socket_path = File.join(__dir__, 'dap.sock')
return unless File.exist?(socket_path)

# On Windows the file names the pipe to write to. The pipe for replies comes first, and sends one byte.
open_pipes = lambda do
  name = File.read(socket_path)
  replies, messages = ["#{name}-replies", name].map do |pipe|
    tries = 0
    begin
      File.open(pipe, 'r+b').tap { |file| file.readbyte unless pipe == name }
    rescue SystemCallError
      # A pipe is busy between one client and the server's next instance.
      (tries += 1) < 1000 && sleep(0.005) ? retry : raise
    end
  end
  messages.sync = true
  replies.define_singleton_method(:write) { |*texts| messages.write(*texts) }
  replies.define_singleton_method(:close_write) { messages.close }
  replies.define_singleton_method(:close) { messages.close.then { super() } }
  replies
end
connect = -> { File.socket?(socket_path) ? UNIXSocket.new(socket_path) : open_pipes.call }

is_program = begin
  File.delete(File.join(__dir__, 'first'))
rescue SystemCallError
  false
end

# Any but the launch's own program is better run undebugged than not at all. It waits until the server has read why.
give_up = lambda do |reason|
  abort(reason) if is_program
  require 'socket'
  socket = connect.call
  [%("event":"mcpUndebugged","body":{"reason":#{reason.dump}}), '"event":"terminated"'].each do |fields|
    text = %({"seq":0,"type":"event",#{fields}})
    socket.write("Content-Length: #{text.bytesize}\r\n\r\n#{text}")
  end
  socket.close_write
  nil while socket.wait_readable(2) && socket.readpartial(4096)
rescue IOError, SystemCallError
  nil # The server has hung up.
ensure
  socket&.close
end

if RUBY_ENGINE != 'ruby' || RUBY_VERSION < '3.1'
  give_up.call("It is #{RUBY_ENGINE} #{RUBY_ENGINE_VERSION}, and the debugger needs CRuby 3.1.")
  return
end

# A bundle need not list the debug gem, so it is found on disk, and never activated.
unless $LOAD_PATH.resolve_feature_path('debug/session')
  require 'rubygems'
  named = ENV.fetch('MCP_DEBUGGER_RDBG', '').then { |rdbg| rdbg.empty? ? [] : [File.dirname(File.realpath(rdbg), 2)] }
  outside = defined?(Bundler) ? Bundler.original_env.values_at('GEM_HOME', 'GEM_PATH').compact : []
  homes = named + Gem.path + outside.flat_map { |list| list.split(File::PATH_SEPARATOR) }
  homes += Gem.default_path + [ENV.fetch('MCP_DEBUGGER_GEMS', '')]
  found = homes.reject(&:empty?).lazy.filter_map do |home|
    names = Dir.glob('debug-[0-9]*/lib/debug/session.rb', base: "#{home}/gems").map { |path| path[%r{[^/]+}] }
    name = names.max_by { |versioned| versioned.scan(/\d+/).map(&:to_i) }
    ["#{home}/gems/#{name}/lib", *Dir.glob("extensions/*/*/#{name}", base: home).map { "#{home}/#{_1}" }] if name
  end
  unless (folders = found.first)
    give_up.call('The debug gem (rdbg) is not installed. Run `mcp-debugger install ruby`.')
    return
  end
  $LOAD_PATH.concat(folders)
end

# Loading makes little garbage, so collections during it are wasted.
was_disabled = GC.disable
# The gem's console needs IRB, which is slow to load and which a bundle may lack. We need neither.
unneeded = %w[irb/color.rb irb/color_printer.rb irb/completion.rb] - $LOADED_FEATURES
activated = defined?(Gem) ? Gem.loaded_specs.keys : []
$LOADED_FEATURES.concat(unneeded)
verbose = $VERBOSE
$VERBOSE = nil
load File.join(__dir__, 'mcp_debugger_compiled.rb')
extension = McpDebugger::Compiled.use(File.read(File.join(__dir__, 'cache'), encoding: 'UTF-8')) do |compiled|
  %w[session server server_dap].each { |part| require "debug/#{part}" }
  compiled.of(File.read(File.join(__dir__, 'mcp_debugger_extension.rb'), encoding: 'UTF-8'), '<internal:mcp_debugger>')
end
$VERBOSE = verbose
unneeded.each { |feature| $LOADED_FEATURES.delete(feature) }
# Programs take a defined IRB to mean that they run in a console.
has_irb = $LOADED_FEATURES.any? { |feature| feature.end_with?('/irb/color.rb') }
Object.send(:remove_const, :IRB) if !has_irb && defined?(IRB) && IRB.constants == [:Color]
# Otherwise a later `Bundler.setup` refuses the default gems that the debugger has loaded.
Gem.loaded_specs.keep_if { |name, _| activated.include?(name) } if defined?(Gem)

extension.eval
GC.enable unless was_disabled
McpDebugger.launch(socket_path, connect)
