module McpDebugger
  # An exception's chain of causes, as the `stopped` event has it.
  module Causes
    # One more than a reply shows, which tells the server that the chain goes on.
    DEEPEST = 9

    class << self
      # The block gives an exception's message.
      def of(error, connection, depth = DEEPEST, &message)
        cause = Preview.core(Exception, :cause, error)
        return if cause.nil? || depth.zero?

        described = { type: Preview.name_of(Preview.class_of(cause)), message: message.call(cause) }
        { **described, **place(cause, connection), cause: of(cause, connection, depth - 1, &message) }
      end

      private

      def place(error, connection)
        locations = Preview.core(Exception, :backtrace_locations, error).to_a
        inner = locations.drop_while { !connection.stops_in?(_1.absolute_path || _1.path) }
        # A method that is written in C has the line of its caller.
        location = inner.take_while { _1.path == inner.first.path && _1.lineno == inner.first.lineno }.last
        return {} unless location

        frame = Inspector.describe_frame(0, location, false)
        { file: frame[:source][:path], line: frame[:line], function: frame[:name] }
      end
    end
  end
end
