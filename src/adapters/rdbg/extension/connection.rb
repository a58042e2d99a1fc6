module McpDebugger
  # One client's requests. They arrive on the gem's reader thread, which must never run the program's code.
  class Connection
    attr_reader :breakpoints, :inspector, :observer

    def initialize(ui, arguments)
      @ui = ui
      @socket = ui.mcp_socket = ui.instance_variable_get(:@sock)
      @commands = ui.instance_variable_get(:@q_msg)
      @stop_on_entry, @just_my_code = arguments.values_at('stopOnEntry', 'justMyCode')
      Paths.roots = arguments.fetch('remoteRoots', [])
      @observer = Observer.new(self)
      @breakpoints = Breakpoints.new(self)
      @failures = Failures.new(self)
      @inspector = Inspector.new
      # The gem loses track when two threads stop at once. A queue, unlike a mutex, works in a signal handler.
      @turn = Queue.new << true
    end

    def emit(event, **body) = emit_json(event, json(body))

    def emit_json(event, body) = transmit(%({"seq":0,"type":"event","event":"#{event}","body":#{body}}))

    def json(value) = JSON::State.new(max_nesting: 0).generate(value)

    def warn_user(text) = emit('output', category: 'important', output: text)

    def stops_in?(path) = @just_my_code ? McpDebugger.user_path?(path) : !path.start_with?('<', GEM_PATH)

    # While a call is traced, no breakpoint or exception stops the program.
    def tracing? = @trace&.active?

    def handle(request)
      arguments = request['arguments'] || {}
      case request['command']
      when 'scopes', 'variables'
        on_stopped_thread(request, arguments) { @inspector.public_send(request['command'], arguments) }
      when 'evaluate'
        on_stopped_thread(request, arguments) do
          @observer.record_evaluation(arguments['mcpCalls']) { @inspector.evaluate(arguments) }
        end
      when 'mcpRecordCall' then on_stopped_thread(request, arguments) { @observer.record_call(arguments) }
      when 'setDataBreakpoints' then watch(request, arguments['breakpoints'].first)
      when 'continue', 'next', 'stepIn', 'stepOut'
        arguments['mcpTrace'] ? step_traced(request, arguments) : resume(request, arguments)
      else respond(request) { answer(request['command'], arguments) }
      end
    end

    # Stops the program in the calling thread, until the client lets it go on.
    def stop(reason, event: :line, trace: nil, frames: nil, **details)
      client = DEBUGGER__::ThreadClient.current
      client.mcp_stop = { reason:, **details }
      client.suspend(event, trace, postmortem_frames: frames)
    end

    def in_turn(event, &)
      return if event == :trap && @turn.empty?

      @turn.pop
      begin
        # The client may have left while this thread waited.
        Timeouts.hold(&) if McpDebugger.connection == self
      ensure
        @turn << true
      end
    end

    # Called by the gem once a thread is held.
    def report(client, reason)
      return unless @configured # `begin_running` deals with a stop that comes earlier.

      @step&.cancel
      @stop = client.mcp_stop || { reason: }
      client.mcp_stop = nil
      @inspector.reset(client, **@stop.slice(:returned, :line, :assigned))
      ids, details = @stop.values_at(:ids, :details)
      Timeouts.warning(client.mcp_frames.to_a)&.then { warn_user(_1) }
      emit('stopped', reason: @stop[:reason], threadId: client.id, hitBreakpointIds: ids || [], **details.to_h)
    end

    def close
      McpDebugger.connection = nil
      [@step, @trace, @watch, @breakpoints, @failures, @observer].each { |part| part&.cancel }
    end

    # In a forked child, the connection is the parent's.
    def disown
      close
      @socket.close
    end

    private

    def answer(command, arguments)
      case command
      when 'mcpExtended' then {}
      when 'setBreakpoints' then @breakpoints.replace_lines(arguments.dig('source', 'path'), arguments['breakpoints'])
      when 'setFunctionBreakpoints' then @breakpoints.replace_functions(arguments['breakpoints'])
      when 'setExceptionBreakpoints' then @failures.watch(arguments['filters'])
      when 'dataBreakpointInfo' then { dataId: "#{arguments['frameId']} #{arguments['name']}", description: '' }
      when 'configurationDone' then begin_running
      when 'pause' then @ui.pause && {}
      when 'threads' then @inspector.threads
      when 'stackTrace' then @inspector.stack_trace(arguments)
      when 'mcpObserve' then @observer.observe(arguments)
      when 'mcpFlush' then @observer.flush
      when 'mcpDump' then @inspector.dump
      when 'exceptionInfo' then @stop&.[](:exception) or raise 'The program has not stopped at an exception.'
      else raise "Ruby has no #{command} request."
      end
    end

    def begin_running
      @configured = true
      session = DEBUGGER__::SESSION
      if @ui.is_a?(CallingServer)
        @step = Step.new(self, 'entry', Thread.main) if @stop_on_entry
        @ui.configured.close
      elsif session.in_subsession?
        @stop_on_entry ? report(session.instance_variable_get(:@tc), 'pause') : @commands << 'continue'
      elsif @stop_on_entry
        @ui.pause
      end
      {}
    end

    def resume(request, arguments)
      respond(request) do
        raise 'The program is not stopped.' unless @stop

        @trace&.cancel
        kind = request['command']
        client = Inspector.client(arguments['threadId']) unless kind == 'continue'
        # The frames of an exception that nothing rescued are gone, so a step from there goes to the next line run.
        frames = @stop[:unwound] ? [] : client&.mcp_frames
        @step = client && Step.new(self, kind, client.thread, frames || [])
        { allThreadsContinued: true }
      end
      @commands << 'continue' if @stop
      @stop = nil
    end

    # A trace begins on the held thread, since only that thread knows its fiber.
    def step_traced(request, arguments)
      return respond(request) { raise 'The program is not stopped.' } unless @stop

      client = Inspector.clients.find { |candidate| candidate.id == arguments['threadId'] && candidate.mcp_frames }
      return respond(request) { raise 'That thread is not stopped on a line.' } unless client

      job = lambda do
        respond(request) do
          @trace = Trace.new(self).tap { _1.begin_at(client.mcp_frames.find(&:iseq)) } unless tracing?
          @trace.step(*arguments.values_at('mcpLevels', 'mcpContent'))
          {}
        end
      end
      @stop = nil
      @commands << { 'command' => 'mcpJob', 'client' => client, 'job' => job } << 'continue'
    end

    def watch(request, wanted)
      @watch&.cancel
      return respond(request) { { breakpoints: [] } } unless wanted

      frame, _, expression = wanted['dataId'].partition(' ')
      arguments = { 'frameId' => frame.to_i }
      on_stopped_thread(request, arguments) do
        innermost = DEBUGGER__::ThreadClient.current.mcp_frames.find { |other| stops_in?(other.path) }
        @watch = Watch.new(self, expression, @inspector.frames_from(arguments), innermost&.location&.lineno)
        { breakpoints: [{ id: Watch::ID, verified: true }] }
      end
    end

    def on_stopped_thread(request, arguments, &work)
      return respond(request) { raise 'The program is not stopped.' } unless @stop

      job = -> { respond(request) { work.call } }
      @commands << { 'command' => 'mcpJob', 'client' => @inspector.client_for(arguments), 'job' => job }
    end

    def respond(request)
      outcome = begin
        { success: true, body: yield }
      rescue Exception => e # rubocop:disable Lint/RescueException -- An evaluation may raise even SystemExit.
        raise if e.is_a?(DEBUGGER__::UI_ServerBase::Terminate)

        { success: false, message: Preview.failure(e) }
      end
      transmit(json({ seq: 0, type: 'response', request_seq: request['seq'], command: request['command'], **outcome }))
    end

    # Not the gem's `send`, whose mutex fails in the signal handler where a paused program waits.
    def transmit(text)
      @socket.write("Content-Length: #{text.bytesize}\r\n\r\n#{text}")
    rescue IOError, SystemCallError
      nil # The reader thread notices that the client has gone.
    end
  end
end
