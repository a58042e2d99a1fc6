# Where the extension enters the gem. Each hook passes straight through unless our server is the client.
# The gem has no interface for this, so these override its private methods, and a release that renames one breaks them.
module McpDebugger
  # Runs on the gem's reader thread.
  module ProtocolHooks
    # The socket on which our server is, or was, the client.
    attr_accessor :mcp_socket

    def recv_request
      while (request = super)
        connection = McpDebugger.connection
        if request['command'] == 'launch' && is_a?(CallingServer)
          name = Preview.text(File.basename($PROGRAM_NAME))
          McpDebugger.take_over(self, request['arguments']).emit('process', name:, systemProcessId: Process.pid)
        end
        return request unless connection

        if request['command'] == 'disconnect'
          connection.close
          return request
        end
        connection.handle(request)
      end
      @sock.close if @sock == mcp_socket
    rescue SystemCallError
      raise unless @sock == mcp_socket

      # The gem would print a reset connection, or its failure to say goodbye, in the program's output.
      request = @sock.close
    ensure
      # A client that is killed sends no `disconnect`. After an attach, a hook around `process` would come too late.
      McpDebugger.connection&.close if $! || !request
    end

    def event(type, *details)
      connection = McpDebugger.connection or return super
      reason = { suspend_bp: 'breakpoint', suspend_trap: 'pause', suspended: 'step' }[type]
      connection.report(Inspector.client(details.last), reason) if reason
    end

    DEBUGGER__::UI_DAP.prepend(self)
  end

  # Hands a job to a held thread.
  module SessionHooks
    def process_protocol_request(request)
      return super unless request['command'] == 'mcpJob'

      (@tc = request['client']) << [:dap, request['job']]
    end

    DEBUGGER__::Session.prepend(self)
  end

  # Holds a thread for our stops, and runs jobs on it.
  module ThreadHooks
    # Why the thread is about to stop, and the place whose breakpoints a step has just judged.
    attr_accessor :mcp_stop, :mcp_judged
    # Whether it runs an expression of the user's.
    attr_accessor :mcp_evaluating
    # Whether it is held only because another thread has stopped.
    attr_reader :mcp_bystander

    def mcp_frames = (@target_frames if @mcp_held || waiting?)

    # Whether the thread is running the program, rather than the debugger or an evaluation.
    def mcp_free? = !management? && !@mcp_held && !@mcp_evaluating && !Evaluation.owns?(thread)

    def management? = super || Evaluation::Watchdog === thread

    # An evaluation may need other threads, and the lock of Timeout's thread, which is harmless while time is held.
    def on_pause
      return super unless McpDebugger.connection

      runs_on = Timeouts.thread?(thread) ? Timeouts.hooked_at : Evaluation.running?
      super unless runs_on
    end

    def suspend(event, *, **)
      connection = McpDebugger.connection or return super
      return unless mcp_free?

      begin
        @mcp_held = true
        @mcp_bystander = event == :pause
        @mcp_bystander ? super : connection.in_turn(event) { super }
      ensure
        @mcp_held = @mcp_bystander = false
      end
    end

    def process_dap(arguments)
      return super unless arguments.first.is_a?(Proc)

      # A stop that the gem made before the extension was in has not passed through `suspend`.
      was_held = @mcp_held
      @mcp_held = true
      arguments.first.call
      @mcp_held = was_held
      event!(:result, nil)
    end

    # These serve the gem's own breakpoints and console, and would call the program's `inspect` at every stop.
    def on_load(...) = (super unless McpDebugger.connection)
    def show_src(...) = (super unless McpDebugger.connection)
    def show_frames(...) = (super unless McpDebugger.connection)

    DEBUGGER__::ThreadClient.prepend(self)
  end

  # Keeps the extension off the stack, and gives each call one frame.
  module FrameHooks
    # The gem's own, which is several times quicker. Its frames are for `tidy`.
    DEBUGGER__.singleton_class.alias_method(:mcp_capture_untidied, :capture_frames)

    # A `rescue` or `ensure` clause runs in a frame of its own, just inside that of its method or block. The two would
    # look like a recursive call, so they become one, on the clause's line.
    def self.tidy(captured)
      frames = captured.reject { |frame| frame.path == OWN_PATH }
      return frames unless McpDebugger.connection

      calls = frames.slice_after { |frame| !frame.iseq&.label&.start_with?('rescue in ', 'ensure in ') }
      calls.map { |parts| parts.last.tap { |call| call.location = parts.first.location } }
    end

    def capture_frames(*) = FrameHooks.tidy(super)

    DEBUGGER__.singleton_class.prepend(self)
  end

  # The gem makes a child share its parent's connection. A launched one gets its own; an attached one runs free.
  module ForkHooks
    private

    def __fork_setup_for_debugger(*)
      connection = McpDebugger.connection or return super
      in_child = lambda do
        connection.disown
        McpDebugger.launch(McpDebugger.socket_path) if McpDebugger.socket_path
      end
      in_parent = ->(_pid) { BlindSpots.report_child('an attached program forked it.') unless McpDebugger.socket_path }
      [in_parent, in_child]
    end

    DEBUGGER__::ForkInterceptor.prepend(self)
  end
end
