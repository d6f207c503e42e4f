return {
  LrSdkVersion = 6.0,
  LrSdkMinimumVersion = 6.0,
  LrToolkitIdentifier = "org.allsharp.lightroom",
  LrPluginName = "allsharp",
  LrExportServiceProvider = { title = "Focus stack (allsharp)", file = "export.lua" },
}
