module McpDebugger
  # Tells the server when the program is about to run Ruby code where no breakpoint can see it.
  module BlindSpots
    RUBY_COMMAND = /\b(ruby[\d.]*|rake|bundler?|rspec|rails)\b|\.rb\b/
    CLEARS_RUBYOPT = /--disable[-=]\S*(rubyopt|all)|\benv +(-i|-u *RUBY(OPT|LIB)) |\bRUBY(OPT|LIB)=(?!\S*\$)/

    class << self
      def report(reason) = McpDebugger.connection&.emit('mcpBlind', reason:)

      def report_child(reason) = McpDebugger.connection&.emit('mcpUndebugged', reason:)

      def before_child(arguments)
        check_child(arguments) if main_ractor?
        McpDebugger.flush # An `exec` is the end of this process.
        yield
      end

      # No other can reach the connection.
      def main_ractor? = Ractor.current == Ractor.main

      private

      # The arguments are those of `spawn`. `IO.popen` may have them in an array.
      def check_child(arguments)
        tables, words = arguments.flatten(1).partition { Hash === _1 }
        text = words.grep(String).map(&:b).join(' ')
        return unless text.match?(RUBY_COMMAND)

        inherited = tables.any? { _1[:unsetenv_others] } ? {} : ENV.to_h
        return if loads_extension?(inherited.merge(*tables)) && !text.match?(CLEARS_RUBYOPT)

        report_child("Ruby was started without the debugger's RUBYOPT and RUBYLIB.")
      end

      def loads_extension?(environment)
        options, folders = environment.values_at('RUBYOPT', 'RUBYLIB').map { _1.to_s.b }
        socket = McpDebugger.socket_path
        socket && options.include?('-rmcp_debugger') && folders.tr('\\', '/').include?(File.dirname(socket).b)
      end
    end

    # The ways to start a command from any object.
    module KernelHooks
      private

      def system(*arguments) = BlindSpots.before_child(arguments) { super }
      def spawn(*arguments) = BlindSpots.before_child(arguments) { super }
      def exec(*arguments) = BlindSpots.before_child(arguments) { super }
      def `(*arguments) = BlindSpots.before_child(arguments) { super }
      ruby2_keywords :system, :spawn, :exec

      Kernel.prepend(self)
    end

    # The same, called on `Kernel` or `Process`.
    module ProcessHooks
      def spawn(*arguments) = BlindSpots.before_child(arguments) { super }
      def exec(*arguments) = BlindSpots.before_child(arguments) { super }
      ruby2_keywords :spawn, :exec

      [Kernel, Process].each { |owner| owner.singleton_class.prepend(self) }
    end

    # `Process` has no `system`.
    module SystemHooks
      ruby2_keywords def system(*arguments) = BlindSpots.before_child(arguments) { super }

      Kernel.singleton_class.prepend(self)
    end

    # The same, with a pipe.
    module PipeHooks
      ruby2_keywords def popen(*arguments) = BlindSpots.before_child(arguments) { super }

      IO.singleton_class.prepend(self)
    end

    # A TracePoint sees only its own Ractor.
    module RactorHooks
      def new(...)
        BlindSpots.report('The debugger cannot enter the Ractor that the program runs.') if BlindSpots.main_ractor?
        super
      end

      Ractor.singleton_class.prepend(self)
    end
  end
end
