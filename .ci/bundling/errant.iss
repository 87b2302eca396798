; Windows' installer, for Inno Setup 6: iscc /DVersion=1.2.3 errant.iss

[Setup]
AppId=Errant
AppName=Errant
AppVersion={#Version}
SourceDir=..\..\dist
OutputDir=.
OutputBaseFilename=Errant-{#Version}-Windows
DefaultDirName={autopf}\Errant
DisableProgramGroupPage=yes
; No administrator is needed, unless it is installed for all users.
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
MinVersion=10.0
ChangesAssociations=yes
InfoBeforeFile=Errant\licences\README.txt
UninstallDisplayIcon={app}\Errant.exe
SolidCompression=yes
WizardStyle=modern

[InstallDelete]
; An earlier version's libraries must not mix with these.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "Errant\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\Errant"; Filename: "{app}\Errant.exe"
Name: "{autoprograms}\Errant Command Prompt"; Filename: "{cmd}"; Parameters: "/k path {app};%PATH%"; WorkingDir: "{autodocs}"

[Registry]
Root: HKA; Subkey: "Software\Classes\.errant"; ValueType: string; ValueData: "Errant.Project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Errant.Project"; ValueType: string; ValueData: "Errant project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Errant.Project\shell\open\command"; ValueType: string; ValueData: """{app}\Errant.exe"" ""%1"""

[Run]
Filename: "{app}\Errant.exe"; Description: "Open Errant"; Flags: postinstall nowait skipifsilent
