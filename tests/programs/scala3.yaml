accepted:
  source: |
    @main def sum() =
      val word = scala.io.StdIn.readLine()
      println(s"$word ✓ ${scala.io.StdIn.readLine().split(" ").map(_.toInt).sum}")
