module McpDebugger
  # Threads, stacks, variables and expressions. Ids are indexes plus one, and last until the next stop.
  class Inspector
    PAGE = 1000
    Locals = Struct.new(:frame)

    def self.clients = DEBUGGER__::SESSION.managed_thread_clients

    def self.client(id) = clients.find { |client| client.id == id } || raise("Thread #{id} has ended.")

    # `returned` holds, in an array, the value of the call that a step has just left.
    def reset(client, returned)
      @client = client
      @returned = returned
      @frames = []
      @parents = []
    end

    # The held thread to run a request on. An evaluation sees that thread's own variables.
    def client_for(arguments)
      owner, = @frames[arguments['frameId'] - 1] if arguments['frameId']
      owner&.waiting? ? owner : @client
    end

    def threads = { threads: Inspector.clients.map { |client| { id: client.id, name: name_of(client) } } }

    def dump
      threads = Inspector.clients.map do |client|
        places = places_of(client)
        waits_on = places.first&.first&.label if client.thread.status == 'sleep' && !client.mcp_frames
        frames = places.first(100).map { |location, _, native| describe_frame(0, location, native) }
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
        describe_frame((@frames << [client, frame]).size, location, native)
      end
      { stackFrames: frames, totalFrames: places.size }
    end

    def scopes(arguments)
      reference = (@parents << Locals.new(frame_of(arguments))).size
      { scopes: [{ name: 'Locals', variablesReference: reference, expensive: false }] }
    end

    def variables(arguments)
      parent = @parents.fetch(arguments['variablesReference'] - 1)
      start, count = arguments.values_at('start', 'count').map(&:to_i)
      count = PAGE if count.zero?
      return { variables: local_variables_of(parent.frame, start, count) } if Locals === parent

      { variables: Preview.children(parent, start, count).map { |name, value| variable(name, value) } }
    end

    def evaluate(arguments)
      binding = arguments['frameId'] ? frame_of(arguments).binding : TOPLEVEL_BINDING
      raise 'That frame is native code, and has no variables. Choose its caller.' unless binding

      value = binding.eval(arguments['expression'], '(evaluation)')
      whole = arguments['context'] == 'clipboard' && String === value
      { result: whole ? Preview.quote(value) : Preview.of(value), **describe(value) }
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

    def describe_frame(id, location, native)
      path = location.absolute_path || location.path
      hint = !native && McpDebugger.user_path?(path) ? 'normal' : 'subtle'
      source = { path: path&.dup&.force_encoding('UTF-8')&.scrub }
      name = Preview.text(location.label.to_s)
      { id:, name:, source:, line: location.lineno, column: 1, presentationHint: hint }
    end

    def frame_of(arguments)
      _, frame = @frames.fetch(arguments['frameId'] - 1)
      frame or raise 'That thread is blocked inside a call, where Ruby shows its stack but not its variables.'
    end

    def local_variables_of(frame, start, count)
      parameters = frame.iseq ? [*frame.iseq.parameters_symbols, 'self'] : []
      locals(frame).drop(start).first(count).map do |name, value|
        variable(name, value).merge(mcpParameter: parameters.include?(name))
      end
    end

    def variable(name, value) = { name: name.to_s, value: Preview.of(value), **describe(value) }

    def locals(frame)
      binding = frame.binding or return []
      found = binding.local_variables.grep_v(/\A_\d\z/).map { |name| [name, binding.local_variable_get(name)] }
      found << ['self', frame.self] if Preview.count(frame.self).positive?
      found << ['(return)', frame.return_value] if frame.has_return_value
      found << ['(returned)', @returned.first] if @returned && frame.equal?(@client.mcp_frames.first)
      found
    end

    def describe(value)
      count = Preview.count(value)
      counted = Array === value || Hash === value || Preview.set?(value) ? :indexedVariables : :namedVariables
      reference = count.zero? ? 0 : (@parents << value).size
      { type: Preview.name_of(Preview.class_of(value)), variablesReference: reference, counted => count }
    end
  end
end
