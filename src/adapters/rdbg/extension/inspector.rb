module McpDebugger
  # Threads, stacks, variables and expressions. Ids are indexes plus one, and last until the next stop.
  class Inspector
    PAGE = 1000
    LONGEST_EVALUATION_MS = 600_000
    # A frame, followed by its callers.
    Scope = Struct.new(:frames)

    def self.clients = DEBUGGER__::SESSION.managed_thread_clients

    def self.client(id) = clients.find { |client| client.id == id } || raise("Thread #{id} has ended.")

    # The preview and type, and the content if the server has given a budget for it.
    def self.shown(value, budget)
      body = { value: Preview.of(value), type: Preview.name_of(Preview.class_of(value)) }
      body[:mcpContent] = Content.of(value, budget) if budget
      body
    end

    def self.describe_frame(id, location, native)
      path = location.absolute_path || location.path
      hint = !native && McpDebugger.user_path?(path) ? 'normal' : 'subtle'
      source = { path: Paths.for_server(path) }
      name = Preview.text(location.label.to_s).gsub(/\b(rescue|ensure) in /, '')
      { id:, name:, source:, line: location.lineno, column: 1, presentationHint: hint }
    end

    # `returned` holds, in an array, the value of the call that a step has just left. `line` is the one to report, where
    # it is not the frame's own. `assigned` comes from a trace.
    def reset(client, returned: nil, line: nil, assigned: nil)
      @client = client
      @returned = returned
      @line = line
      @assigned = assigned
      @frames = []
      @parents = []
    end

    # The held thread to run a request on. An evaluation sees that thread's own variables.
    def client_for(arguments)
      owner, = @frames[arguments['frameId'] - 1] if arguments['frameId']
      owner&.mcp_frames ? owner : @client
    end

    def threads = { threads: Inspector.clients.map { |client| { id: client.id, name: name_of(client) } } }

    def dump
      threads = Inspector.clients.map do |client|
        places = places_of(client)
        waits_on = places.first&.first&.label if client.thread.status == 'sleep' && !client.mcp_frames
        frames = places.first(100).map { |location, _, native| Inspector.describe_frame(0, location, native) }
        { name: name_of(client), frames:, waitsOn: waits_on }
      end
      { threads: }
    end

    def stack_trace(arguments)
      raise 'The program is not stopped.' unless @frames

      client = Inspector.client(arguments['threadId'])
      places = places_of(client)
      levels = arguments['levels'].to_i
      page = places.drop(arguments['startFrame'].to_i).first(levels.zero? ? places.size : levels)
      frames = page.map do |location, frame, native|
        described = Inspector.describe_frame((@frames << [client, frame]).size, location, native)
        @line && frame.equal?(@client.mcp_frames.first) ? described.merge(line: @line) : described
      end
      { stackFrames: frames, totalFrames: places.size }
    end

    # The frame that the request names, followed by its callers.
    def frames_from(arguments)
      frame = frame_of(arguments)
      @frames[arguments['frameId'] - 1].first.mcp_frames.drop_while { |other| !other.equal?(frame) }
    end

    def scopes(arguments)
      reference = (@parents << Scope.new(frames_from(arguments))).size
      { scopes: [{ name: 'Locals', variablesReference: reference, expensive: false }] }
    end

    def variables(arguments)
      parent = @parents.fetch(arguments['variablesReference'] - 1)
      start, count = arguments.values_at('start', 'count').map(&:to_i)
      count = PAGE if count.zero?
      budget = arguments['mcpContent']
      return { variables: local_variables_of(parent.frames, start, count, budget) } if Scope === parent

      { variables: Preview.children(parent, start, count).map { |name, value| variable(name, value, budget) } }
    end

    def evaluate(arguments)
      binding = arguments['frameId'] ? frame_of(arguments).binding : TOPLEVEL_BINDING
      raise 'That frame is native code, and has no variables. Choose its caller.' unless binding

      seconds = arguments.fetch('mcpTimeoutMs', LONGEST_EVALUATION_MS) / 1000.0
      value = Evaluation.run(seconds) do
        Trace.in_evaluation(McpDebugger.connection, arguments) { binding.eval(arguments['expression'], '(evaluation)') }
      end
      whole = arguments['context'] == 'clipboard' && String === value
      body = describe(value, arguments['mcpContent'])
      body.except(:value).merge(result: whole ? Preview.quote(value) : body[:value])
    end

    private

    def name_of(client) = client.thread.name || (client.thread == Thread.main ? 'main' : "thread #{client.id}")

    # Each is a location, its frame if the thread is held, and whether it is a C method, which has its caller's line.
    def places_of(client)
      held = client.mcp_frames
      return held.map { |frame| [frame.location, frame, frame.iseq.nil?] } if held

      locations = client.thread.backtrace_locations.to_a.reject { _1.path&.start_with?(OWN_PATH, GEM_PATH) }
      locations.each_with_index.map do |location, depth|
        outer = locations[depth + 1]
        [location, nil, outer&.path == location.path && outer.lineno == location.lineno && depth.zero?]
      end
    end

    def frame_of(arguments)
      _, frame = @frames.fetch(arguments['frameId'] - 1)
      frame or raise 'That thread is blocked inside a call, where Ruby shows its stack but not its variables.'
    end

    def local_variables_of(frames, start, count, budget)
      layout = Locals.layout(frames)
      locals(frames.first).drop(start).first(count).map do |name, value|
        Locals.describe(layout, @assigned, name, value) { describe(value, budget) }
      end
    end

    def variable(name, value, budget) = { name: name.to_s, **describe(value, budget) }

    def locals(frame)
      binding = frame.binding or return []
      found = Locals.to_enum(:each, binding).to_a
      found << ['(return)', frame.return_value] if frame.has_return_value
      found << ['(returned)', @returned.first] if @returned && frame.equal?(@client.mcp_frames.first)
      found
    end

    def describe(value, budget)
      count = Preview.count(value)
      counted = Array === value || Hash === value || Preview.set?(value) ? :indexedVariables : :namedVariables
      reference = count.zero? ? 0 : (@parents << value).size
      { **Inspector.shown(value, budget), variablesReference: reference, counted => count }
    end
  end
end
