# frozen_string_literal: true

# Our extension of the debug gem. The gem keeps the transport, captures frames, and holds and releases threads. The
# extension answers the requests, because the gem ignores hit counts, logpoints and function breakpoints, knows nothing
# of uncaught exceptions, and takes a failed evaluation for a value.
module McpDebugger
  OWN_PATH = __FILE__
  GEM_PATH = File.dirname(DEBUGGER__::Session.instance_method(:initialize).source_location.first)

  class << self
    # Nil unless our server is the gem's client, so that after a detach the gem behaves as it did before.
    attr_accessor :connection

    # Set in the processes of a launch.
    attr_reader :socket_path

    # Calls the server, and holds the program back until its breakpoints are in.
    def launch(socket_path, connect = @connect)
      @socket_path = socket_path
      @connect = connect
      DEBUGGER__::CONFIG.set_config(log_level: :ERROR, no_color: true)
      # Through a pipe, what the program has printed would not show when it stops.
      $stdout.sync = true
      Evaluation.prepare_for_pause
      ui = CallingServer.new(connect.call)
      if defined?(DEBUGGER__::SESSION)
        DEBUGGER__::SESSION.activate(ui, on_fork: true)
      elsif DEBUGGER__.method(:initialize_session).arity == 1
        DEBUGGER__.initialize_session(ui)
      else
        DEBUGGER__.initialize_session { ui }
      end
      ui.serve_until_configured
    rescue SystemCallError
      nil # The session is over, and the process runs undebugged.
    end

    def take_over(ui, arguments)
      self.connection = Connection.new(ui, arguments)
    end

    def flush = (connection&.observer&.flush if BlindSpots.main_ractor?)

    def user_path?(path)
      @libraries ||= begin
        folders = RbConfig::CONFIG.values_at('rubylibprefix', 'rubylibdir', 'rubyarchdir', 'vendordir', 'sitedir')
        folders += Gem.path + Gem.default_path + [Gem.bindir, RbConfig::CONFIG['bindir']] if defined?(Gem)
        folders << File.dirname(socket_path) if socket_path
        folders.compact.select { File.directory?(_1) }.flat_map { ["#{_1}/", "#{File.realpath(_1)}/"] }.uniq
      end
      !path.nil? && !path.start_with?('<', '(', GEM_PATH, *@libraries) && !path.match?(%r{/gems/[^/]+-\h[^/]*/})
    end
  end

  # The gem's server, except that it makes the connection, so that each child process can have its own.
  class CallingServer < DEBUGGER__::UI_ServerBase
    attr_reader :configured

    def initialize(socket)
      @socket = socket
      @serving = Queue.new
      @configured = Queue.new
      super()
    end

    # The gem starts its reader thread before it has a session, which requests need. They wait for this call.
    def serve_until_configured
      @serving.close
      @configured.pop
    end

    # Older versions of the gem pause the program as soon as a client connects.
    def pause = (super if @configured.closed?)

    def accept
      @serving.pop
      yield @socket
    ensure
      @configured.close
    end
  end
end
