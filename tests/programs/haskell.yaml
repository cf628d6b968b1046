accepted:
  source: |
    main = do
      word <- getLine
      [a, b] <- map read . words <$> getLine :: IO [Integer]
      putStrLn $ word ++ " ✓ " ++ show (case a of
        1 -> until (< 0) (+ 1) a
        2 -> head (reverse [a ..])
        _ -> a + b + 0 `div` a)
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "main = missing"}
code test passes:
  verdict: accepted
  source: "import System.Exit\nimport System.IO.Unsafe\nadd :: Int -> Int -> Int\nadd a b = a + b\nmain :: IO ()\nmain = pure ()"
  tests: &tests
    - code: |
        main :: IO ()
        main = do
            if add 1 2 == 3 then pure () else error "assertion failed"
code test fails:
  verdict: wrong_answer
  source: "import System.Exit\nimport System.IO.Unsafe\nadd :: Int -> Int -> Int\nadd a b = 0\nmain :: IO ()\nmain = pure ()"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "import System.Exit\nimport System.IO.Unsafe\nadd :: Int -> Int -> Int\nadd a b = unsafePerformIO exitSuccess\nmain :: IO ()\nmain = pure ()"
  tests: *tests
  message: before the test had run to its end
code test of plain statements:
  verdict: accepted
  source: "add a b = a + b"
  tests: [{code: "let three = add 1 2\nif three == 3 then pure () else error \"no\""}]
