name: allsharp
display_name: allsharp
contributions:
  commands:
    - id: allsharp.focus_stack
      title: Focus stack
      python_name: allsharp.napari.widget:FocusStack
  widgets:
    - command: allsharp.focus_stack
      display_name: Focus stack
