module McpDebugger
  # How the server must be told a file's path.
  module Paths
    # Pairs of a real folder and the name by which the server maps it, each with a separator at its end.
    @roots = []

    class << self
      def roots=(folders)
        found = folders.select { File.directory?(_1) }
        @roots = found.map { |folder| [File.realpath(folder), folder].map { File.join(_1, '').b } }
      end

      # Code from `eval`, such as a `config.ru`, may have a relative path.
      def for_server(path)
        return unless path

        path = File.realpath(path) if !File.absolute_path?(path) && File.file?(path)
        real, named = @roots.select { path.b.start_with?(_1.first) }.max_by { _1.first.size }
        (real ? named + path.b.delete_prefix(real) : path.dup).force_encoding('UTF-8').scrub
      end
    end
  end
end
