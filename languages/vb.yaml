extends: _dotnet
title: Visual Basic
aliases: [vb.net, vbnet, visual-basic, basic.net]
extensions: [.vb]
source_file: Main.vb

compile:
  commands:
    - ["{root}/dotnet", exec, "{sdk}/Roslyn/bincore/vbc.dll", -nologo, -noconfig, -nostdlib, -utf8output,
       -quiet, -optimize, -optioninfer, "-vbruntime:{framework}/Microsoft.VisualBasic.Core.dll",
       '-define:_MYTYPE="Empty"', "@{support}/references.rsp",
       "-imports:Microsoft.VisualBasic,System,System.Collections.Generic,System.Linq",
       -out:main.dll, "{sources}"]

self_test:
  source: |
    Module Main
        Sub Main()
            Console.WriteLine(Console.ReadLine())
        End Sub
    End Module
