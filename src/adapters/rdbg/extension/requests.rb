module McpDebugger
  # Where Rack, its frameworks and its servers answer a request with an error, because of an exception.
  module Requests
    SERVER_ERROR = 500

    # Each is a class, a method with its event, and the status. Each is called from a `rescue` clause.
    ANSWERS = [
      ['Rack::ShowExceptions', %i[dump_exception call], ->(_) { SERVER_ERROR }],
      ['Puma::Server', %i[lowlevel_error call], ->(trace) { given_status(trace.binding) }],
      ['WEBrick::HTTPResponse', %i[set_error return], ->(trace) { trace.self.status }],
      ['ActionDispatch::DebugExceptions', %i[render_exception return], ->(trace) { trace.return_value&.first }],
      ['ActionDispatch::ShowExceptions', %i[render_exception return], ->(trace) { trace.return_value&.first }]
    ].freeze

    def self.given_status(binding)
      binding.local_variable_defined?(:status) ? binding.local_variable_get(:status) : SERVER_ERROR
    end

    # Yields each exception that fails a request, maybe more than once.
    def self.watch(hooks)
      ANSWERS.each do |class_name, hook, status|
        hooks.add(class_name, hook) { |trace| yield $! if status.call(trace).to_i >= SERVER_ERROR }
      end
      hooks.add('Sinatra::Base', %i[dispatch! return]) do |trace|
        yield trace.self.env['sinatra.error'] if trace.self.response.status.to_i >= SERVER_ERROR
      end
    end
  end
end
